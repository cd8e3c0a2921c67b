"""Where ranks run, as the kernel sees it."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from support.jobs import PROBE, await_ranks, cpu_set, needs_root, probe_lines
from support.rankwise import eventually

KERNEL = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
SPIN = ["sh", "-c", "while :; do :; done"]


def test_ranks_of_concurrent_jobs_hold_disjoint_cores(rankwise, two_cores):
    jobs = [rankwise.submit("-n", 1, PROBE, "gate") for _ in range(2)]
    held = [os.sched_getaffinity(await_ranks(rankwise, job, 1)[0]["pid"]) for job in jobs]
    assert sorted(held, key=min) == two_cores
    assert held == [cpu_set(rankwise.job(job)["placement"][0]["cpus"]) for job in jobs]


def test_the_agent_keeps_off_the_cores_of_jobs(rankwise, two_cores):
    job = rankwise.submit("-n", 1, PROBE, "gate")
    held = cpu_set(await_ranks(rankwise, job, 1)[0]["cpus"])
    threads = Path(f"/proc/{rankwise.daemon('agent')}/task")

    def reach():
        return set().union(*(os.sched_getaffinity(int(each.name)) for each in threads.iterdir()))

    eventually(lambda: not reach() & held, "the agent to step aside")
    rankwise("cancel", job)
    assert cpu_set(probe_lines(rankwise("run", "-n", 2, PROBE).stdout)[0]["cpus"]) == two_cores[0]
    eventually(lambda: reach() == two_cores[0] | two_cores[1], "the agent to come back")


def test_each_rank_has_the_core_that_show_gives_it(rankwise, two_cores):
    lines = probe_lines(rankwise("run", "-n", 2, PROBE).stdout)
    assert [line["cpus"] for line in lines] == [b["cpus"] for b in rankwise.job(1)["placement"]]
    assert [cpu_set(line["cpus"]) for line in lines] == two_cores


def test_a_threaded_rank_gets_its_cores_and_their_count(rankwise, two_cores):
    script = f"echo threads $OMP_NUM_THREADS; exec {PROBE}"
    out = rankwise("run", "-n", 1, "--cores-per-rank", 2, "sh", "-c", script).stdout
    assert "threads 2" in out
    assert cpu_set(probe_lines(out)[0]["cpus"]) == two_cores[0] | two_cores[1]


@needs_root
def test_a_job_cannot_widen_its_affinity(rankwise):
    lines = probe_lines(rankwise("run", "-n", 1, "taskset", "-c", "0-1023", PROBE).stdout)
    assert lines[0]["cpus"] == rankwise.job(1)["placement"][0]["cpus"]


@needs_root
def test_a_changed_cpuset_is_repaired_and_removed_at_the_end(rankwise, two_cores):
    job = rankwise.submit("-n", 1, PROBE, "gate")
    planned = await_ranks(rankwise, job, 1)[0]["cpus"]
    cgroup = Path(os.readlink(next(rankwise.home.glob("tasks/*/cgroup"))))
    (cgroup / "cpuset.cpus").write_text(",".join(map(str, two_cores[0] | two_cores[1])))
    eventually(lambda: (cgroup / "cpuset.cpus").read_text().strip() == planned, "the repair")
    rankwise("down", "--force")
    assert not cgroup.parent.exists()


@needs_root
@pytest.mark.skipif(KERNEL < (6, 2), reason="needs Linux 6.2, which remembers a thread's own mask")
def test_ranks_have_their_own_cores_again_after_a_repair(rankwise, two_cores):
    ranks = await_ranks(rankwise, rankwise.submit("-n", 2, PROBE, "gate"), 2)
    cgroup = Path(os.readlink(next(rankwise.home.glob("tasks/*/cgroup"))))
    (cgroup / "cpuset.cpus").write_text(ranks[0]["cpus"])
    eventually(lambda: [os.sched_getaffinity(rank["pid"]) for rank in ranks] == two_cores)


def sample_of(rankwise, cpus):
    cores = rankwise.json("nodes")[0]["sample"]["cores"]
    return next(core for core in cores if cpu_set(core["cpus"]) == cpus)


def test_our_jobs_load_and_other_peoples_are_told_apart(rankwise, two_cores):
    rankwise.submit("-n", 1, "--launcher", "none", *SPIN)
    ours = cpu_set(rankwise.await_state(1, "running")["placement"][0]["cpus"])
    other = next(core for core in two_cores if core != ours)
    with subprocess.Popen(["taskset", "-c", str(min(other)), *SPIN]) as outsider:
        try:
            eventually(lambda: sample_of(rankwise, other)["others"] > 0.9, "outside load")
            eventually(lambda: sample_of(rankwise, ours)["own"] > 0.1, "our own load")
            assert sample_of(rankwise, other)["own"] < 0.1
            # Outside load steers placement, but never blocks a start.
            assert cpu_set(probe_lines(rankwise("run", "-n", 1, PROBE).stdout)[0]["cpus"]) == other
        finally:
            outsider.kill()
