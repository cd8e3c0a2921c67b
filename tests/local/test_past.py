"""Usage by owner, and how much of the past is kept."""

import csv
import os
import sqlite3
from contextlib import closing

import pytest
from support.jobs import PROBE, await_ranks
from support.rankwise import eventually

MIB, GIB = 1 << 20, 1 << 30


def change(rankwise, statement, *values):
    with closing(sqlite3.connect(rankwise.home / "state.db")) as database, database:
        return database.execute(statement, values).fetchall()


def test_usage_adds_up_what_jobs_held(rankwise, rest):
    rankwise("run", "--launcher", "none", "-n", 2, "sleep", "0.1")
    rankwise("run", "--launcher", "none", "false", status=1)
    jobs = rankwise.json("jobs", "--all")
    held = sum(job["ranks"] * (job["end_time"] - job["start_time"]) for job in jobs)
    (usage,) = rankwise.json("usage")
    assert (usage["owner"], usage["jobs"], usage["failed_jobs"]) == (jobs[0]["owner"], 2, 1)
    assert usage["core_seconds"] == pytest.approx(held, abs=1e-3)
    assert usage["cpu_seconds"] == pytest.approx(sum(job["cpu_seconds"] for job in jobs))

    since = jobs[0]["start_time"] + 0.01
    (part,) = rest(f"/v1/usage?since={since}&until={since + 0.05}")[1]["owners"]
    assert (part["jobs"], part["core_seconds"]) == (1, pytest.approx(0.1, abs=1e-3))
    assert rankwise.json("usage", "--until", "2001-01-01T12:30") == []

    await_ranks(rankwise, rankwise.submit("-n", 2, PROBE, "gate"), 2)
    rankwise.submit("-n", 1, "true")
    (usage,) = eventually(lambda: [u for u in rankwise.json("usage") if u["jobs"] == 3])
    assert usage["core_seconds"] > held and "100%" in rankwise("usage").stdout


def test_an_owners_name_stays_text(rankwise):
    rankwise("run", "--launcher", "none", "true")
    for name, cell in [
        ('=cmd|"/c calc",x', '\'=cmd|"/c calc",x'),
        (" @SUM(1)", "' @SUM(1)"),
        ("a\nb\x1b[2J", "a\\x0ab\\x1b[2J"),
    ]:
        change(rankwise, "UPDATE jobs SET owner = ?", name)
        (row,) = csv.DictReader(rankwise("usage", "--csv").stdout.splitlines())
        assert (row["owner"], row["jobs"]) == (cell, "1")
        assert "\x1b" not in rankwise("usage").stdout


def allocate(path, size):
    """Returns what it takes on disk, which is what counts of a log."""
    with open(path, "ab") as file:
        os.posix_fallocate(file.fileno(), 0, size)
    return path.stat().st_blocks * 512


def add_newer_logs(folder, size):
    """Nearly all are names of one file, so they need little room."""
    count, rest = divmod(size, allocate(folder / "1000.log", 32 * MIB))
    for job in range(1001, 1000 + count):
        os.link(folder / "1000.log", folder / f"{job}.log")
    allocate(folder / "999.log", rest)


def test_old_logs_go_once_logs_take_over_20_gib(rankwise):
    logs = [rankwise.home / f"logs/{job}.log" for job in range(1, 6)]
    for _ in logs:
        rankwise("run", "--launcher", "none", "echo")
    rankwise("down")
    for log, size in zip(logs, [9 * MIB, 1, 9 * MIB, 30 * MIB, 9 * MIB]):
        allocate(log, size)
    os.truncate(logs[1], 30 * GIB)  # a hole, as in a log whose middle was dropped
    add_newer_logs(logs[0].parent, 20 * GIB - 20 * MIB)
    change(rankwise, "UPDATE jobs SET end_time = end_time - 8 * 86400 WHERE id < 5")
    rankwise("up")
    eventually(lambda: not logs[0].exists(), "the oldest log to go")
    assert [log.exists() for log in logs] == [False, True, True, False, True]
    assert len(rankwise.json("jobs", "--all")) == 5


def test_the_apps_that_were_used_longest_ago_are_forgotten(rankwise, rest):
    profiles = [{"app": f"a{i}", "runs": [{"ranks": 1, "seconds": 1}]} for i in range(10002)]
    for some in (profiles[:3], profiles[3:], profiles[:1]):
        assert rest("/v1/apps/import", {"profiles": some})[0] == 200
    rankwise("down")
    rankwise("up")
    eventually(lambda: change(rankwise, "SELECT count(*) FROM profiles") == [(10000,)])
    first = change(rankwise, "SELECT app FROM profiles WHERE app IN ('a0', 'a1', 'a2')")
    assert first == [("a0",)]
