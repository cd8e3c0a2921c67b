"""What the coordinator makes of a database that it cannot read in full."""

import sqlite3
from contextlib import closing

from support.jobs import PROBE, await_ranks


def change(rankwise, statement):
    with closing(sqlite3.connect(rankwise.home / "state.db")) as database:
        database.executescript(statement)


def test_a_newer_format_is_refused_untouched(rankwise):
    rankwise("run", "--launcher", "none", "true")
    rankwise("down")
    change(rankwise, "PRAGMA user_version = 99")
    before = (rankwise.home / "state.db").read_bytes()
    assert "from a newer rankwise" in rankwise("up", status=1).stderr
    assert (rankwise.home / "state.db").read_bytes() == before
    assert rankwise.daemon("coordinator") is None


def test_one_damaged_job_does_not_block_the_others(rankwise, tmp_path):
    await_ranks(rankwise, rankwise.submit("-n", 2, PROBE, "gate"), 2)
    damaged, whole = rankwise.submit("-n", 1, "true"), rankwise.submit("-n", 1, "true")
    change(rankwise, f"UPDATE events SET body = x'ff' WHERE job = {damaged}")
    rankwise.kill("coordinator")
    (tmp_path / "gate").touch()
    rankwise("wait", 1, whole)
    assert "damaged" in rankwise("show", damaged, status=1).stderr
    assert rankwise.submit("-n", 1, "true") == "4"


def test_a_damaged_job_does_not_pass_for_a_success(rankwise):
    await_ranks(rankwise, rankwise.submit("-n", 2, PROBE, "gate"), 2)
    damaged = rankwise.submit("--batch", "b", "-n", 1, "true")
    conditions = [["--after", damaged], ["--after-batch", "b"]]
    waiting = [rankwise.submit(*condition, "-n", 1, "true") for condition in conditions]
    change(rankwise, f"UPDATE events SET body = x'ff' WHERE job = {damaged}")
    rankwise.kill("coordinator")
    assert rankwise("wait", *waiting, status=1).stderr.count("whose record is damaged") == 2
