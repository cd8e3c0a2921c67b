"""Size and order, with real jobs."""

from support.jobs import PROBE, await_ranks

HOG = "x = bytearray(b'x') * (80 << 20)"


def test_a_known_queue_runs_shortest_first_at_efficient_sizes(rankwise, tmp_path):
    runs = {"long": 300, "short": 100, "middle": 200}
    rows = [f"{app},1,{seconds}\n{app},2,{seconds * 0.8}\n" for app, seconds in runs.items()]
    (tmp_path / "runs.csv").write_text("app,ranks,seconds\n" + "".join(rows))
    rankwise("apps", "import", "runs.csv")

    blocker = rankwise.submit("-n", 2, "--time", "1h", PROBE, "gate")
    await_ranks(rankwise, blocker, 2)
    jobs = {app: rankwise.submit("-n", "1..2", "--app", app, PROBE, "later") for app in runs}
    waiting = rankwise.job(jobs["long"])
    assert waiting["estimated_start_time"] > waiting["submit_time"] + 3000
    assert [option["ranks"] for option in waiting["decision"]["options"]] == [1, 2]
    assert "chosen" in rankwise("show", jobs["long"]).stdout

    (tmp_path / "gate").touch()
    for app in "short", "middle":
        assert rankwise.await_state(jobs[app], "running")["ranks"] == 1
    assert rankwise.job(jobs["long"])["state"] == "queued"


def test_a_priority_goes_first(rankwise, tmp_path):
    rankwise.submit("-n", 2, PROBE, "gate")
    small = rankwise.submit("-n", 2, "--time", "10m", "true")
    urgent = rankwise.submit("-n", 2, "--time", "9h", "--priority", 1, "true")
    (tmp_path / "gate").touch()
    rankwise("wait", small, urgent)
    assert rankwise.job(urgent)["start_time"] < rankwise.job(small)["start_time"]
    assert "-100 to 100" in rankwise("submit", "--priority", 101, "true", status=2).stderr


def test_a_limit_on_cores_outlasts_the_coordinator(rankwise):
    assert "--owner-cores: " in rankwise("up", "--owner-cores", "a=b", status=1).stderr
    rankwise("up", "--owner-cores", 1)
    rankwise.kill("coordinator")
    assert rankwise.json("plan", "-n", "1..2")["ranks"] == 1
    assert "may hold 1" in rankwise("submit", "-n", 2, "true", status=3).stderr


def test_peak_memory_is_learned(rankwise):
    rankwise("run", "-n", 1, "--app", "hog", "/usr/bin/python3", "-c", HOG)
    (run,) = rankwise.json("apps", "show", "hog")["runs"]
    assert 80 << 20 < int(run["peak_memory"]) < 160 << 20
