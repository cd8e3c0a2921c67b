"""Holding, priorities and draining, and the demo."""

import os
import signal

from support.rankwise import eventually


def test_a_hold_and_a_drain_outlive_the_coordinator(rankwise):
    rankwise("up")
    node = rankwise.json("nodes")[0]["name"]
    running = rankwise.submit("--launcher", "none", "--", "sleep", "600")
    rankwise.await_state(running, "running")
    rankwise("drain", node)
    held, other = (rankwise.submit("--launcher", "none", "--", "true") for _ in range(2))
    rankwise("hold", held)

    os.kill(rankwise.daemon("coordinator"), signal.SIGKILL)
    eventually(lambda: "drained" in rankwise("nodes").stdout)
    assert [job["state"] for job in rankwise.json("jobs")] == ["running", "queued", "queued"]
    assert "drained" in rankwise.job(other)["reason"]
    rankwise("resume", node)
    rankwise("wait", other)
    assert "held" in rankwise.job(held)["reason"]
    rankwise("release", held)
    rankwise("wait", held)


def test_priority_changes_who_goes_first(rankwise):
    rankwise("up")
    node = rankwise.json("nodes")[0]["name"]
    rankwise("drain", node)
    jobs = [rankwise.submit("-n", "2", "--launcher", "none", "--", "true") for _ in range(3)]
    rankwise("priority", "--to", "-5", jobs[0])
    rankwise("priority", "--to", "5", jobs[2])
    rankwise("resume", node)
    rankwise("wait", *jobs)
    assert sorted(jobs, key=lambda job: rankwise.job(job)["start_time"]) == jobs[::-1]


def test_refusals_name_the_cause(rankwise):
    rankwise("run", "--launcher", "none", "--", "true")
    for arguments, status, cause in [
        (["hold", "1"], 1, "no longer waiting"),
        (["hold", "9"], 1, "no job '9'"),
        (["release", "9"], 1, "no job '9'"),
        (["priority", "1"], 2, "--to"),
        (["priority", "--to", "101", "1"], 2, "--to: not between"),
        (["drain", "nowhere"], 1, "no node 'nowhere'"),
        (["up", "--demo"], 1, "already up"),
        (["up", "--demo-nodes", "-1"], 2, "1 to 5000 nodes"),
        (["up", "--rest-port", "70000"], 2, "--rest-port: not between"),
        (["up", "--log-limit", "5"], 2, "--log-limit: '5' is not a size"),
    ]:
        assert cause in rankwise(*arguments, status=status).stderr


def test_the_same_over_grpc_as_over_rest(rankwise, rest, call_grpc, messages):
    admin, _ = messages
    node = rankwise.json("nodes")[0]["name"]
    assert call_grpc("DrainNode", admin.NodeRef(name=node)).drained
    job = admin.JobRef(id=rankwise.submit("--launcher", "none", "--", "true"))
    assert call_grpc("HoldJob", job).held
    assert rest("/v1/jobs/1/priority", {"priority": -3})[1]["request"]["priority"] == -3
    assert call_grpc("GetJob", job).request.priority == -3
    events = call_grpc("ListJobEvents", job).events
    assert [event.WhichOneof("kind") for event in events] == ["submitted", "held", "prioritized"]
    view = call_grpc("Watch", admin.Empty())
    assert view.whole and view.jobs[0].held and view.nodes[0].drained
    assert not rest(f"/v1/nodes/{node}/resume", {})[1]["drained"]


def test_the_demo_runs_nothing_and_leaves_nothing(rankwise, tmp_path):
    rankwise("run", "--launcher", "none", "--", "true")
    real = rankwise.json("jobs", "--all"), rankwise.json("apps")
    rankwise("down")

    assert rankwise.json("up", "--demo")["simulated"]
    assert rankwise.daemon("agent") is None
    assert "simulated" in rankwise("jobs").stderr
    assert rankwise("top").stdout.startswith("SIMULATED")
    assert len({node["numa_nodes"] for node in rankwise.json("nodes")}) > 2
    assert "demo" in rankwise("run", "--", "touch", "ran", status=1).stderr
    rankwise("down")

    assert not (tmp_path / "ran").exists() and not (rankwise.home / "demo").exists()
    rankwise("up")
    assert (rankwise.json("jobs", "--all"), rankwise.json("apps")) == real
