"""Ranks are mapped by their traffic."""

import pytest
from support import mappings
from support.plans import plan_for


def plan_of(rankwise, matrix, nodes, **more):
    mappings.save(matrix, rankwise.folder / "m.csv")
    return plan_for(rankwise, nodes, "--traffic", "m.csv", **more)


@pytest.mark.parametrize("path", mappings.RECORDED, ids=lambda path: path.stem)
def test_recorded_traffic_costs_no_more_than_in_rank_order_or_under_scotch(rankwise, path):
    recorded = mappings.load(path)
    for matrix in [recorded, *(mappings.shuffled(recorded, seed) for seed in range(3))]:
        in_order = list(range(len(matrix)))
        nodes = [{"name": "n", "count": 8, "topology": mappings.NODE}]
        seats = mappings.seats_of(plan_of(rankwise, matrix, nodes))
        assert sorted(seats) == in_order
        cost = mappings.cost(matrix, seats)
        of_order = cost / mappings.cost(matrix, in_order)
        of_scotch = cost / mappings.cost(matrix, mappings.scotch_seats(matrix, rankwise.folder))
        print(f"{path.stem}: {of_order:.3f} of rank order, {of_scotch:.3f} of scotch_gmap")
        assert of_order < 1 or seats == in_order
        assert of_scotch <= 1.02


def test_dense_traffic_keeps_its_structure_when_thinned(rankwise):
    blocks = [[1000 if a // 64 == b // 64 else 1 for b in range(512)] for a in range(512)]
    matrix = mappings.shuffled(blocks, 1)
    plan = plan_of(rankwise, matrix, [{"name": "n", "count": 8, "topology": "core:64 pu:1"}])
    homes = [binding["node"] for binding in plan["placement"]]
    assert all(homes[a] == homes[row.index(1000)] for a, row in enumerate(matrix))


@pytest.mark.parametrize("size", [1, 4])
def test_the_busiest_rank_gets_the_best_connected_zone(rankwise, size):
    star = [[100 * (a == 0) for _ in range(3 * size)] for a in range(3 * size)]
    nodes = [{"name": zone, "zone": zone, "topology": f"core:{size} pu:1"} for zone in "abc"]
    plan = plan_of(rankwise, star, nodes, latency_ms=[["a", "b", 60], ["a", "c", 5], ["b", "c", 5]])
    assert plan["placement"][0]["node"] == "c"


def test_a_job_runs_as_mapped_and_its_matrix_stays_out_of_replies(rankwise, two_cores):
    (rankwise.folder / "m.csv").write_text("0,5\n5,0\n")
    job = rankwise.submit("--traffic", "m.csv", "--", "true")
    rankwise("wait", job)
    shown = rankwise.job(job)
    assert (shown["ranks"], shown["request"]["traffic"]) == (2, None)
    assert "suits its traffic" in shown["decision"]["why_place"]
