"""What the policy is for. tools/bench/turnaround has more stretches of the logs."""

import statistics

import pytest
from support.paths import shared_data
from support.simulation import bench_script

LOGS = [
    ("KTH-SP2-1996-2.1-cln.swf.gz", 100),
    ("SDSC-BLUE-2000-4.2-cln.swf.gz", 1152),
    ("HPC2N-2002-2.1-cln.swf.gz", 240),
]


def score(simulate, cores, *arguments):
    workload = bench_script("workload.py", *arguments, "--cores", cores)
    simulate(workload, "--cores", cores)
    return simulate.audit(workload, cores)


def score_logs(simulate, *options):
    return [
        score(simulate, cores, "log", shared_data(f"logs/{name}"), *options) for name, cores in LOGS
    ]


def test_flexible_jobs_finish_much_sooner_and_none_waits_longer(simulate):
    scores = score_logs(simulate)
    assert statistics.geometric_mean(s["turnaround_vs_easy"] for s in scores) <= 0.60
    assert max(s["max_wait_vs_easy"] for s in scores) <= 1


def test_resizing_more_than_halves_turnaround(simulate):
    scores = score_logs(simulate, "--resizable")
    assert statistics.geometric_mean(s["turnaround_vs_easy"] for s in scores) <= 0.48
    assert max(s["max_wait_vs_easy"] for s in scores) <= 1


def test_fixed_jobs_lose_nothing(simulate):
    assert max(s["turnaround_vs_easy"] for s in score_logs(simulate, "--flexible", 0)) <= 1.02


def test_batches_finish_near_the_lower_bound(simulate):
    scores = [score(simulate, 192, "batches", "--seed", seed) for seed in range(1, 7)]
    assert statistics.fmean(s["batch_vs_bound"] for s in scores) <= 1.10


def job(name, user, submit, ranks, seconds):
    sizes = {"ranks": ranks, "min_ranks": ranks, "max_ranks": ranks}
    truth = {"seconds": seconds, "parallel": 0.8}
    return dict(id=name, user=user, submit=submit, time_limit=seconds, truth=truth, **sizes)


FLOOD = [job(f"f{i}", "flood", 0, 1, 600 + i % 7) for i in range(3000)]


@pytest.mark.parametrize("ranks", [1, 16, 32])
def test_a_flood_does_not_shut_another_user_out(simulate, ranks):
    ran = simulate(FLOOD + [job("other", "other", 60, ranks, 3600)], "--cores", 32)["ran"]
    assert ran["other"][0] < max(start for start, _, _ in ran.values()) / 8


def test_a_limit_on_cores_leaves_room_for_others(simulate):
    jobs = FLOOD[:100] + [job("other", "other", 60, 24, 3600)]
    ran = simulate(jobs, "--cores", 32, "--owner-cores", "flood=8")["ran"]
    assert ran["other"][0] == 60
    assert sum(start == 0 for start, _, _ in ran.values()) == 8
