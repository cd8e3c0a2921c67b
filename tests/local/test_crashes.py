"""SIGKILL loses no job, no exit status and no queue."""

import os
import random
import signal
import time

import pytest

from support.jobs import PROBE, await_ranks, is_alive, parent_of
from support.rankwise import PATIENCE, eventually

VICTIMS = [["coordinator"], ["agent"], ["coordinator", "agent"]]


@pytest.mark.parametrize("victims", VICTIMS, ids="+".join)
@pytest.mark.parametrize("ends_meanwhile", [False, True])
def test_a_job_and_the_queue_outlive_the_daemons(rankwise, tmp_path, victims, ends_meanwhile):
    running = rankwise.submit("-n", 2, PROBE, "gate", 5)
    pids = [rank["pid"] for rank in await_ranks(rankwise, running, 2)]
    queued = rankwise.submit("-n", 1, "--launcher", "none", "echo", "next")
    rankwise.kill(*victims)

    if not ends_meanwhile:
        assert [job["state"] for job in rankwise.json("jobs")] == ["running", "queued"]
        assert all(map(is_alive, pids))
    (tmp_path / "gate").touch()
    eventually(lambda: not any(map(is_alive, pids)), "the ranks to end")

    rankwise("wait", queued)
    assert rankwise.job(running)["exit_code"] == 5
    assert rankwise("logs", queued).stdout == "next\n"


def test_run_rides_out_the_loss_of_both_daemons(rankwise, tmp_path):
    script = "echo before; until [ -e gate ]; do sleep 0.02; done; echo after; exit 4"
    with rankwise.start("run", "-n", 1, "sh", "-c", script) as run:
        assert run.stdout.readline() == "before\n"
        rankwise.kill("coordinator", "agent")
        (tmp_path / "gate").touch()
        assert run.stdout.readline() == "after\n"
        assert run.wait(PATIENCE) == 4


def test_a_killed_supervisor_leaves_no_rank(rankwise):
    job = rankwise.submit("-n", 2, PROBE, "gate")
    pids = [rank["pid"] for rank in await_ranks(rankwise, job, 2)]
    os.kill(parent_of(parent_of(pids[0])), signal.SIGKILL)
    assert "supervisor was killed" in rankwise.await_state(job, "failed")["reason"]
    assert not any(map(is_alive, pids))


@pytest.mark.parametrize("seed", [1, 2])
def test_kills_at_random_moments_run_each_job_once(rankwise, tmp_path, seed):
    dice = random.Random(seed)
    rankwise("up")
    jobs = []
    for n in range(12):
        with rankwise.start("submit", "--launcher", "none", "sh", "-c", f"echo {n} >>ran") as call:
            time.sleep(dice.uniform(0, 0.02))
            rankwise.kill(*dice.choice(VICTIMS))
            out, err = call.communicate(timeout=PATIENCE)
        assert call.returncode == 0, err
        jobs.append(out.strip())
    rankwise("wait", *jobs)
    assert sorted(map(int, (tmp_path / "ran").read_text().split())) == list(range(12))
    assert len(rankwise.json("jobs", "--all")) == 12
