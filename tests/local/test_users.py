"""Ordinary users, each with a state directory."""

from support.jobs import PROBE, await_ranks, needs_root, probe_lines
from support.rankwise import Rankwise


@needs_root
def test_without_a_cgroup_ranks_are_bound_by_affinity(as_user, programs):
    user = as_user(65534)
    first = user("run", "-n", 2, programs / "probe")
    assert [line["cpus"] for line in probe_lines(first.stdout)] == [
        binding["cpus"] for binding in user.job(1)["placement"]
    ]
    assert first.stderr.count("affinity only") == 1
    assert user("run", "-n", 1, "true").stderr == ""
    assert user.json("nodes")[0]["enforcement"]["kind"] == "affinity"


@needs_root
def test_another_user_cannot_submit_read_or_cancel(as_user, programs):
    owner, other = as_user(65534), as_user(1)
    job = owner.submit("-n", 1, programs / "probe", "gate")
    await_ranks(owner, job, 1)
    env = {**other.env, "RANKWISE_HOME": str(owner.home)}
    for command in ["submit true", "jobs", "show 1", "logs 1", "cancel 1", "down --force"]:
        assert "another user" in other(*command.split(), env=env, status=1).stderr
    for path in [owner.home, owner.home / "token", owner.home / "logs/1.log"]:
        assert path.stat().st_mode & 0o077 == 0
    assert [job["state"] for job in owner.json("jobs", "--all")] == ["running"]


def test_two_state_directories_run_side_by_side(rankwise, tmp_path):
    # Deeper than the address of a Unix socket can name.
    second = Rankwise(tmp_path / ("deep " * 30) / "home", tmp_path)
    try:
        job = rankwise.submit("-n", 1, PROBE, "gate")
        assert second("run", "-n", 1, "echo", "second").stdout == "second\n"
    finally:
        second.stop()
    (tmp_path / "gate").touch()
    rankwise("wait", job)
    assert len(rankwise.json("jobs", "--all")) == 1
