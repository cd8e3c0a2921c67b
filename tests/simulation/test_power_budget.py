"""`rankwise simulate --power-budget`."""

import pytest

from support.simulation import random_log


@pytest.fixture
def cluster(tmp_path):
    path = tmp_path / "cluster.yaml"
    path.write_text('nodes: [{name: n, count: 8, topology: "core:8 pu:1"}]')
    return path


def test_the_budget_holds_and_beats_equal_caps(simulate, cluster):
    ratios = []
    for seed in range(1, 5):
        options = "--cluster", cluster, "--seed", seed, "--power-budget", "80%", "--flexible", 0
        report = simulate(random_log(seed, 200, 64), *options)
        assert report["policies"]["rankwise"]["time_over_budget"] < 0.01
        assert report["policies"]["no-budget"]["time_over_budget"] > 0.2
        assert report["comparison"]["baseline"] == "equal-caps"
        ratios.append(report["comparison"]["turnaround_ratio"])
    assert sum(ratios) / len(ratios) < 1


def test_each_run_has_a_colour_in_the_charts(simulate, cluster, tmp_path):
    page = tmp_path / "report.html"
    options = "--cluster", cluster, "--power-budget", "80%", "--html", page
    for policy in simulate(random_log(1, 5, 8), *options)["policies"]:
        assert f".{policy}{{--colour:" in page.read_text()


def test_a_budget_needs_nodes_and_a_part_of_the_peak(simulate, cluster):
    simulate.write(random_log(1, 5, 8))
    for options, words in [
        (("--cores", 8, "--power-budget", "80%"), "needs --cluster"),
        (("--cluster", cluster, "--power-budget", "12kW"), "from 60% to 100%"),
    ]:
        assert words in simulate.rankwise("simulate", simulate.workload, *options, status=2).stderr
