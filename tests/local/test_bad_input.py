"""Bad input gets a message that names the cause, and makes no job."""

import subprocess

import pytest

from support.jobs import PROBE, await_ranks, needs_root
from support.rankwise import Rankwise

REFUSED = [
    ("-n 3 true", "needs 3 cores, and this machine has 2"),
    ("-n 4..8 true", "never fit"),
    ("-n 1 --cores-per-rank 3 true", "3 cores each"),
    ("-n 1 --memory-per-rank 900T true", "memory"),
    ("-n 2..1 true", "reversed"),
    ("-n 0 true", "not a rank count"),
    ("-n two true", "not a rank count"),
    ("-n 99999999999999999999 true", "not a rank count"),
    ("-n 1..2 --prefer 5 true", "outside 1..2"),
    ("-n 2 --sizes square true", "does not allow 2"),
    ("-n 1 --sizes cubes true", "'cubes'"),
    ("-n 1 --time 90 true", "--time"),
    ("-n 1 --launcher ssh true", "--launcher"),
    ("-n 1 --colour true", "--colour"),
    ("-n 1 no-such-program", "'no-such-program' not found"),
    ("-n 1 /etc/passwd", "Permission denied"),
    ("-n 1 /etc", "not a regular file"),
    ("-n 1", "missing"),
    ("-- mpirun -n 2 true", "starts mpirun itself"),
]


@pytest.mark.parametrize("command", ["run", "submit"])
def test_a_bad_job_is_refused(rankwise, command):
    rankwise("up")
    for arguments, cause in REFUSED:
        done = rankwise(command, *arguments.split(), status=None)
        assert done.returncode != 0 and cause in done.stderr and done.stdout == "", arguments
    assert rankwise.json("jobs", "--all") == []


@pytest.mark.parametrize("command", ["show", "logs", "wait", "cancel"])
def test_an_unknown_job_is_named(rankwise, command):
    rankwise("run", "--launcher", "none", "true")
    for job in ["2", "0", "1x", "99999999999999999999", "../1"]:
        assert f"no job '{job}'" in rankwise(command, job, status=1).stderr


def test_names_stay_text_in_a_terminal(rankwise):
    rankwise("run", "--launcher", "none", "--app", "\x1b[2J\nx", "true", "\x1b]0;title\a")
    for command in [["jobs", "--all"], ["show", 1]]:
        out = rankwise(*command).stdout
        assert "\x1b" not in out and "\\x1b[2J\\x0ax" in out


def test_every_command_teaches_by_example(rankwise):
    overview = rankwise("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    commands = [line.split()[0] for line in overview.splitlines()]
    assert {"run", "submit", "plan", "up", "down"} <= set(commands)
    for command in commands:
        assert f"rankwise {command}" in rankwise(command, "--help").stdout.split("Examples:")[1]


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "small", disk], check=True)
    cli = Rankwise(disk / "home", tmp_path)
    yield cli
    try:
        cli.stop()
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


def fill(cli):
    filler = cli.home.parent / "filler"
    subprocess.run(["dd", "if=/dev/zero", f"of={filler}", "bs=4k"], capture_output=True)
    return filler


@needs_root
def test_a_full_disk_refuses_new_jobs_and_keeps_old_ones(small_disk, tmp_path):
    job = small_disk.submit("-n", 1, PROBE, "gate")
    await_ranks(small_disk, job, 1)
    filler = fill(small_disk)
    for command in ["submit", "run"]:
        assert "disk is full" in small_disk(command, "-n", 1, "true", status=1).stderr
    (tmp_path / "gate").touch()
    small_disk("wait", job)

    filler.unlink()
    small_disk("run", "-n", 1, "true")
    assert [job["state"] for job in small_disk.json("jobs", "--all")] == ["succeeded"] * 2


@needs_root
def test_a_full_disk_is_named_when_the_daemons_cannot_start(small_disk):
    filler = fill(small_disk)
    assert "No space left" in small_disk("run", "-n", 1, "true", status=1).stderr
    filler.unlink()
    small_disk("run", "-n", 1, "true")


@needs_root
def test_a_job_whose_log_did_not_fit_has_not_succeeded(small_disk):
    job = small_disk.submit("--launcher", "none", "head", "-c", "8M", "/dev/zero")
    assert "No space left" in small_disk("wait", job, status=1).stderr


def test_run_fails_if_its_output_is_lost(rankwise):
    with open("/dev/full", "w") as full:
        done = rankwise("run", "--launcher", "none", "echo", "result", stdout=full, status=1)
    assert "No space left" in done.stderr
