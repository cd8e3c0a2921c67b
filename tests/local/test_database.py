"""What the coordinator makes of a database that it cannot read in full; and backups."""

import random
import sqlite3
import subprocess
from contextlib import closing

from support.jobs import PROBE, await_ranks
from support.paths import BIN


def change(rankwise, statement):
    with closing(sqlite3.connect(rankwise.home / "state.db")) as database:
        database.executescript(statement)


def test_a_newer_format_is_refused_untouched(rankwise):
    rankwise("run", "--launcher", "none", "true")
    rankwise("down")
    files = [rankwise.home / name for name in ("state.db", "state.db-wal")]
    # As after a crash of that release, with its last changes still in the log.
    with closing(sqlite3.connect(files[0])) as database:
        database.executescript("PRAGMA user_version = 99; ALTER TABLE jobs RENAME TO work")
        before = [file.read_bytes() for file in files]
    for file, content in zip(files, before):
        file.write_bytes(content)
    for command in ["up"], ["backup", "copy.db"], ["restore", files[0]]:
        assert "from a newer rankwise" in rankwise(*command, status=1).stderr
    assert [file.read_bytes() for file in files] == before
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


def test_a_changed_byte_does_not_run_another_command(rankwise, tmp_path):
    await_ranks(rankwise, rankwise.submit("-n", 2, PROBE, "gate"), 2)
    job = rankwise.submit("--launcher", "none", "touch", "meant")
    rankwise.kill("coordinator")
    change(rankwise, "PRAGMA wal_checkpoint(TRUNCATE)")
    database = rankwise.home / "state.db"
    database.write_bytes(database.read_bytes().replace(b"meant", b"meanT"))
    assert "fails its checksum" in rankwise("show", job, status=1).stderr


def test_damage_to_any_page_is_survived_or_named_and_a_backup_mends_it(rankwise, tmp_path):
    rankwise("wait", *rankwise.submit("--array", "1-3", "--launcher", "none", "true").split())
    rankwise("backup", "backup.db")
    rankwise("down")
    database = rankwise.home / "state.db"
    whole, dice, refusals = database.read_bytes(), random.Random(1), 0
    for start in [*range(0, len(whole), 4096)[:16], 0]:
        for file in rankwise.home.glob("state.db*"):
            file.unlink()
        database.write_bytes(whole[:start] + dice.randbytes(4096) + whole[start + 4096 :])
        if (done := rankwise("run", "--launcher", "none", "true", status=None)).returncode != 0:
            assert "is damaged" in done.stderr and "rankwise restore" in done.stderr
            refusals += 1
        rankwise.kill("coordinator")
    assert refusals > 2
    rankwise("restore", "backup.db")
    rankwise("up")
    assert [job["state"] for job in rankwise.json("jobs", "--all")] == ["succeeded"] * 3


def test_a_clusters_coordinator_sets_a_damaged_database_aside(rankwise, tmp_path):
    rankwise.home.mkdir(mode=0o700)
    (rankwise.home / "state.db").write_text("rubbish " * 1000)
    env = {**rankwise.env, "KUBECONFIG": str(tmp_path / "no-cluster")}
    command = [BIN / "rankwise-coordinator", "--kubernetes"]
    log = subprocess.run(command, env=env, capture_output=True, text=True).stderr
    assert "starting with an empty database" in log and "no-cluster" in log
    assert (rankwise.home / "state.db.old").read_text() == "rubbish " * 1000
    rankwise("backup", "empty.db")


def test_a_live_backup_restores_without_running_anything_twice(rankwise, tmp_path):
    running = rankwise.submit("-n", 2, PROBE, "gate")
    await_ranks(rankwise, running, 2)
    queued = rankwise.submit("--launcher", "none", "sh", "-c", "echo >>ran")
    before = rankwise.json("jobs", "--all")
    with open(tmp_path / "backup.db", "wb") as backup:
        rankwise("backup", "-", stdout=backup)
    later = rankwise.submit("-n", 1, "true")

    with open(tmp_path / "backup.db", "rb") as backup:
        assert "held 1 waiting job" in rankwise("restore", "-", stdin=backup).stderr
    after = rankwise.json("jobs", "--all")
    for key in "id", "state", "request", "command", "placement":
        assert [job[key] for job in after] == [job[key] for job in before]
    (tmp_path / "gate").touch()
    rankwise("wait", running)
    newest = rankwise.submit("-n", 1, "true")
    rankwise("wait", newest)
    assert int(newest) > int(later) and not (tmp_path / "ran").exists()
    rankwise("release", queued)
    rankwise("wait", queued)


def test_a_backup_amid_submissions_is_of_one_moment(rankwise, tmp_path):
    gate = rankwise.submit("--launcher", "none", "sleep", 999)
    array = ["submit", "--after", gate, "--array", "1-50", "--launcher", "none", "true"]
    for arrays in range(5):
        with rankwise.start(*array) as submission:
            rankwise("backup", "backup.db")
            submission.communicate()
        with closing(sqlite3.connect(tmp_path / "backup.db")) as backup:
            count = "SELECT (SELECT count(*) FROM jobs), count(DISTINCT job) FROM events"
            jobs, with_events = backup.execute(count).fetchone()
        assert jobs == with_events and jobs - 1 in (50 * arrays, 50 * (arrays + 1))
    assert (tmp_path / "backup.db").stat().st_mode & 0o777 == 0o600


def test_backup_and_restore_refuse_the_wrong_file(rankwise, tmp_path):
    rankwise("run", "--launcher", "none", "true")
    rankwise("backup", "backup.db")
    coordinator, whole = rankwise.daemon("coordinator"), (tmp_path / "backup.db").read_bytes()
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute("CREATE TABLE jobs (id)")
    (tmp_path / "short.db").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "empty.db").touch()
    causes = {"other": "not a database of", "short": "damaged", "empty": "empty", "no": "No such"}
    for name, cause in causes.items():
        assert cause in rankwise("restore", f"{name}.db", status=1).stderr
    assert "database itself" in rankwise("backup", rankwise.home / "state.db", status=1).stderr
    assert rankwise.daemon("coordinator") == coordinator
    assert not list(rankwise.home.glob("state.db-restore*"))
