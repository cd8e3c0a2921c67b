"""The simulated world, the baselines and the report."""

import json
import re

import pytest

from support.simulation import bench_script, random_log, swf_line


def job(name, submit, ranks, seconds, parallel=0.8, **more):
    truth = {"seconds": seconds, "parallel": parallel}
    return dict(id=name, submit=submit, ranks=ranks, time_limit=seconds, truth=truth, **more)


# On 4 cores, "short" fits into the hole before "wide", and "long" does not.
HOLE = [job("first", 0, 3, 100), job("wide", 1, 4, 100), job("long", 2, 1, 200)]
HOLE += [job("short", 3, 1, 50)]


def as_json_lines(folder, log, cores, *options):
    (folder / "log.swf").write_text(log)
    return bench_script("workload.py", "log", folder / "log.swf", "--cores", cores, *options)


@pytest.mark.parametrize(
    "policy, starts", [("fcfs", [0, 100, 200, 200]), ("easy", [0, 100, 200, 3])]
)
def test_baselines_on_a_worked_example(simulate, policy, starts):
    ran = simulate(HOLE, "--cores", 4, "--policy", policy)["ran"]
    assert [ran[job["id"]][0] for job in HOLE] == starts


def test_figures_on_a_worked_example(simulate):
    assert simulate(HOLE, "--cores", 4)["policies"]["easy"] == pytest.approx(
        {
            "mean_turnaround_seconds": (100 + 199 + 398 + 50) / 4,
            "mean_wait_seconds": (99 + 198) / 4,
            "max_wait_seconds": 198,
            "mean_slowdown": (1 + 1.99 + 1.99 + 1) / 4,
            "utilisation": (300 + 400 + 200 + 50) / (4 * 400),
            "makespan_seconds": 400,
            "mean_batch_seconds": None,
            "time_over_budget": None,
            "energy_joules": None,
        }
    )


def test_a_batch_lasts_from_its_first_submission_to_its_last_end(simulate):
    jobs = [job("a", 10, 1, 90, batch="x"), job("b", 20, 1, 5, batch="x")]
    report = simulate([*jobs, job("c", 0, 1, 10, batch="y")], "--cores", 4)
    assert report["policies"]["easy"]["mean_batch_seconds"] == pytest.approx(50)


@pytest.mark.parametrize("seed, cores", [(1, 7), (2, 64), (3, 1000), (4, 200000)])
def test_schedules_pass_the_audit_and_score_as_reported(simulate, tmp_path, seed, cores):
    workload = as_json_lines(tmp_path, random_log(seed, 500, cores), cores, "--flexible", 0.7)
    for policy in "rankwise", "easy", "fcfs":
        report = simulate(workload, "--cores", cores, "--policy", policy)
        audited, easy = simulate.audit(workload, cores), report["policies"]["easy"]
        assert easy["mean_turnaround_seconds"] == pytest.approx(audited["easy_turnaround_s"])
        ratio = report["comparison"]["turnaround_ratio"]
        assert ratio == pytest.approx(audited["turnaround_vs_easy"], abs=0.001)


def test_batches_pass_the_audit(simulate):
    workload = bench_script("workload.py", "batches", "--cores", 192)
    simulate(workload, "--cores", 192)
    assert simulate.audit(workload, 192)["batch_vs_easy"] < 1


def test_a_log_gets_the_curves_that_the_script_would_give_it(simulate, tmp_path):
    log, options = random_log(5, 300, 64), ["--flexible", 0.5, "--spread", 2, "--seed", 9]
    direct = simulate(log, "--cores", 64, *options)
    assert direct["assumed_curves"] == dict(flexible=0.5, spread=2, seed=9, parallel=[0.5, 0.95])
    assert (
        direct["ran"] == simulate(as_json_lines(tmp_path, log, 64, *options), "--cores", 64)["ran"]
    )


def test_the_core_cannot_see_the_truth(simulate):
    """Until a first job ends, no decision may depend on how long the jobs really take."""

    def first_starts(seconds, parallel):
        jobs = [job(f"j{i}", i, 8, 1000, min_ranks=1, max_ranks=64, app="a") for i in range(20)]
        for each in jobs:
            each["truth"] = {"seconds": seconds, "parallel": parallel}
        ran = simulate(jobs, "--cores", 64)["ran"]
        return {name: (start, ranks) for name, (start, _, ranks) in ran.items() if start < 20}

    assert first_starts(400, 0.1) == first_starts(900, 1) != {}


def test_no_job_is_ended_at_its_limit(simulate):
    late = {**job("late", 0.25, 2, 500), "time_limit": 10}
    assert simulate([late], "--cores", 2)["ran"] == {"late": (0.25, 500.25, 2)}


def test_a_job_that_asks_for_too_much_runs_if_its_range_allows(simulate):
    jobs = [job("shrinks", 0, 8, 100, parallel=1, min_ranks=4), job("cannot", 0, 8, 100)]
    for policy in "rankwise", "easy":
        report = simulate(jobs, "--cores", 4, "--policy", policy)
        assert (report["ran"], report["left_out"]["too_large"]) == ({"shrinks": (0, 200, 4)}, 1)


def test_a_cluster_file_gives_its_free_cores(simulate, tmp_path):
    cluster = tmp_path / "cluster.yaml"
    cluster.write_text('nodes: [{name: a, count: 4, topology: "numa:2 core:5 pu:1", busy: "0-1"}]')
    workload = as_json_lines(tmp_path, random_log(6, 300, 32), 32)
    assert simulate(workload, "--cluster", cluster)["cores"] == 32
    assert simulate.audit(workload, 32)["turnaround_vs_easy"] < 1


@pytest.mark.parametrize("policy", ["rankwise", "easy"])
def test_a_job_goes_at_the_speed_of_its_slowest_core(simulate, tmp_path, policy):
    (cluster := tmp_path / "cluster.yaml").write_text(
        """nodes:
        - {name: old, topology: "core:4 pu:1", speed: 0.5}
        - {name: new, topology: "core:4 pu:1", speed: 2}"""
    )
    jobs = [job("wide", 0, 5, 100), job("narrow", 1000, 4, 100)]
    ran = simulate(jobs, "--cluster", cluster, "--policy", policy)["ran"]
    assert ran == {"wide": (0, 200, 5), "narrow": (1000, 1050, 4)}


def test_the_text_says_what_was_assumed_and_left_out(rankwise):
    log = "; MaxProcs: 8\n" + swf_line(1, 0, 100, 4, wait=20) + swf_line(2, 0, 0, 4)
    text = rankwise("simulate", "-", input=log).stdout
    assert "1 job (SWF) on 8 cores" in text and "1 with no run time" in text
    assert "Scaling curves are assumed" in text and "no time limit" in text
    assert re.search(r"Mean turnaround +\S+ +1m40s +1m40s +2m00s", text)
    assert "no scaling curve" in rankwise("simulate", "-", "--flexible", 0, input=log).stdout


def test_the_page_stands_alone_and_keeps_names_as_text(rankwise, tmp_path):
    name = "<script>&.swf"
    (tmp_path / name).write_text(random_log(7, 200, 64))
    report = rankwise.json("simulate", name, "--cores", 64, "--html", "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "&lt;script&gt;&amp;.swf" in page
    assert not re.search(r"<script|src=|href=|url\(|\b(nan|inf)\b", page)
    assert f"is {report['comparison']['turnaround_ratio']:.2f} of" in page
    assert page.count("<figure>") == 6


def test_names_stay_text_in_the_schedule(simulate):
    jobs = [job(name, 0, 1, 1) for name in ('a,"b"\nc', "=1+1")]
    assert set(simulate(jobs, "--cores", 2)["ran"]) == {'a,"b"\nc', "'=1+1"}


@pytest.mark.parametrize(
    "options, status, message",
    [
        ([], 1, "give --cores or --cluster"),
        (["--cores", "0"], 2, "--cores: '0' is not"),
        (["--cores", "2", "--cluster", "x"], 2, "either"),
        (["--cores", "4", "--policy", "best"], 2, "rankwise, easy or fcfs"),
        (["--cores", "4", "--flexible", "2"], 2, "from 0 to 1"),
        (["--cores", "4", "--flexible", "0"], 1, "each job's own range"),
        (["--cores", "4", "--schedule", "/dev/full"], 1, "cannot write /dev/full"),
        (["--cores", "4", "--html", "no/report.html"], 1, "cannot write no/report.html"),
        (["--cores", "4", "--schedule", "./jobs"], 1, "is the workload"),
    ],
)
def test_misuse(rankwise, tmp_path, options, status, message):
    (tmp_path / "jobs").write_text(json.dumps(HOLE[0]))
    assert message in rankwise("simulate", "jobs", *options, status=status).stderr
