"""The queue, with real jobs."""

from support.jobs import PROBE, await_ranks


def test_a_waiting_job_says_why_and_starts_when_there_is_room(rankwise, tmp_path):
    first = rankwise.submit("-n", 1, "--time", "1h", PROBE, "gate")
    second = rankwise.submit("-n", 2, PROBE)
    waiting = rankwise.job(second)
    assert (waiting["state"], waiting["placement"], waiting["exit_code"]) == ("queued", [], None)
    assert "needs 2 cores, and 1 of 2 is free" in waiting["reason"]
    assert waiting["reason"][:30] in rankwise("jobs").stdout

    (tmp_path / "gate").touch()
    rankwise("wait", first, second)
    assert rankwise.job(second)["start_time"] >= rankwise.job(first)["end_time"]
    assert len(rankwise.job(second)["placement"]) == 2


def test_a_short_job_fills_a_hole(rankwise):
    await_ranks(rankwise, rankwise.submit("-n", 1, "--time", "1h", PROBE, "gate"), 1)
    wide = rankwise.submit("-n", 2, "--time", "1m", PROBE)
    rankwise("run", "-n", 1, "--time", "10m", "true")
    assert rankwise.job(wide)["state"] == "queued"


def test_run_times_are_remembered_across_a_restart(rankwise):
    job = ["-n", "1", "--", "sleep", "0.3"]
    assert rankwise.json("plan", *job)["decision"]["predicted_seconds"] == 0
    rankwise("run", *job)
    rankwise("down")
    rankwise("up")
    assert rankwise.json("plan", *job)["decision"]["predicted_seconds"] >= 0.1
    assert len(rankwise.json("jobs", "--all")) == 1


def test_logs_can_be_followed_to_the_end(rankwise, tmp_path):
    script = "echo one; until [ -e gate ]; do sleep 0.02; done; echo two >&2"
    job = rankwise.submit("--launcher", "none", "sh", "-c", script)
    with rankwise.start("logs", "--follow", job) as logs:
        assert logs.stdout.readline() == "one\n"
        (tmp_path / "gate").touch()
        assert logs.stdout.read() == "two\n"
