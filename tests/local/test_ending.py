"""However a job ends, nothing of it is left and its cores are free."""

import signal

import pytest

from support.jobs import PROBE, await_number, await_ranks, is_alive
from support.rankwise import PATIENCE, eventually

# Leaves a process that is in a session of its own, has lost its parent, and ignores SIGTERM.
ESCAPE = "(setsid sh -c 'trap \"\" TERM; echo $$ >pid; exec sleep 1000' >/dev/null 2>&1 &)"


def assert_gone(rankwise, pid):
    assert not is_alive(pid)
    assert rankwise.json("nodes")[0]["free_cores"] == 2


def test_cancel_ends_every_rank(rankwise):
    job = rankwise.submit("-n", 2, PROBE, "gate")
    ranks = await_ranks(rankwise, job, 2)
    rankwise("cancel", job)
    for rank in ranks:
        assert_gone(rankwise, rank["pid"])
    assert rankwise.job(job)["state"] == "cancelled"
    assert "cancelled" in rankwise("wait", job, status=1).stderr


def test_cancel_ends_a_process_that_ran_away(rankwise, tmp_path):
    job = rankwise.submit("-n", 1, "sh", "-c", f"{ESCAPE}; sleep 1000")
    pid = await_number(tmp_path / "pid")
    rankwise("cancel", job)
    assert_gone(rankwise, pid)


def test_a_job_that_succeeds_leaves_no_process(rankwise, tmp_path):
    rankwise("run", "--launcher", "none", "sh", "-c", f"{ESCAPE}; until [ -s pid ]; do :; done")
    assert_gone(rankwise, await_number(tmp_path / "pid"))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_signal_to_run_ends_the_job(rankwise, tmp_path, number):
    job = ["run", "-n", 1, "sh", "-c", "echo $$ >pid; exec sleep 1000"]
    with rankwise.start(
        *job, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL)
    ) as run:
        pid = await_number(tmp_path / "pid")
        run.send_signal(number)
        assert run.wait(PATIENCE) == (-number if number == signal.SIGKILL else 128 + number)
    rankwise.await_state(1, "cancelled")
    assert not is_alive(pid) and rankwise.json("nodes")[0]["jobs"] == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_run_that_is_given_up_while_queued_never_starts(rankwise, tmp_path, number):
    first = rankwise.submit("-n", 2, "--launcher", "none", "sleep", 1000)
    with rankwise.start("run", "-n", 1, "touch", "started") as run:
        assert "needs 1 core, and 0 of 2 are free" in run.stderr.readline()
        run.send_signal(number)
    rankwise("cancel", first)
    rankwise.await_state(2, "cancelled")
    assert not (tmp_path / "started").exists()


def test_a_time_limit_ends_the_job(rankwise):
    done = rankwise("run", "-n", 2, "--time", "0.5s", "sleep", 1000, status=None)
    job = rankwise.job(1)
    assert "time limit" in done.stderr and "time limit" in job["reason"]
    assert job["state"] == "failed" and job["exit_code"] == done.returncode > 128
    assert rankwise.json("nodes")[0]["free_cores"] == 2


def test_down_refuses_while_jobs_run_unless_forced(rankwise):
    job = rankwise.submit("-n", 2, PROBE, "gate")
    rankwise.submit("-n", 2, PROBE, "gate")
    processes = [rank["pid"] for rank in await_ranks(rankwise, job, 2)]
    processes += [rankwise.daemon("coordinator"), rankwise.daemon("agent")]
    assert "1 job is running and 1 queued" in rankwise("down", status=1).stderr
    assert all(map(is_alive, processes))

    rankwise("down", "--force")
    assert not any(map(is_alive, processes))
    assert "not running" in rankwise("jobs", status=1).stderr
    rankwise("up")
    assert [job["state"] for job in rankwise.json("jobs", "--all")] == ["cancelled"] * 2


def test_scratch_files_go_with_the_job(rankwise):
    job = rankwise.submit("-n", 2, PROBE, "gate")
    await_ranks(rankwise, job, 2)
    scratch = [next(rankwise.home.glob(f"tasks/*/{link}")).resolve() for link in ("tmp", "shm")]
    assert all(any(folder.iterdir()) for folder in scratch)
    rankwise("cancel", job)
    eventually(lambda: not any(folder.exists() for folder in scratch), "the clean-up")
