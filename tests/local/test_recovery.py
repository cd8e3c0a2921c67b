"""A reboot, and an agent or a coordinator that has lost what it knew."""

import os
import shutil
import signal
import subprocess
import uuid

import pytest

from support.jobs import await_number, is_alive, needs_root, parent_of
from support.paths import BIN
from support.rankwise import eventually

ONE_CORE = ["--launcher", "none", "sh", "-c"]


def start_job(rankwise, name, *options):
    """Returns the job and its process. It notes each start, and ends once there is a gate."""
    script = f"echo >>{name}.starts; echo $$ >{name}; until [ -e gate ]; do sleep 0.05; done"
    job = rankwise.submit(*options, *ONE_CORE, script)
    rankwise.await_state(job, "running")
    return job, await_number(rankwise.folder / name)


def starts(rankwise, name):
    return len((rankwise.folder / f"{name}.starts").read_text())


def records_of(rankwise, job):
    return next((rankwise.home / "tasks").glob(f"{job}-*"))


@pytest.fixture
def reboot(rankwise, tmp_path):
    """Ends the daemons and these jobs' processes, and starts an agent that sees a new boot ID."""
    agents = []

    def reboot(*pids):
        rankwise.kill("coordinator", "agent")
        for pid in pids:
            os.kill(parent_of(pid), signal.SIGKILL)
            os.kill(pid, signal.SIGKILL)
        (boot := tmp_path / f"boot-{len(agents)}").write_text(f"{uuid.uuid4()}\n")
        script = 'mount --bind "$0" /proc/sys/kernel/random/boot_id && exec "$1"'
        command = ["unshare", "--mount", "sh", "-c", script, boot, BIN / "rankwise-agent"]
        agents.append(subprocess.Popen(command, env=rankwise.env, **rankwise.popen))
        eventually(lambda: rankwise.daemon("agent"), "the agent")

    yield reboot
    rankwise.stop()
    for agent in agents:
        agent.wait()


@needs_root
def test_a_reboot_fails_a_job_or_requeues_it_as_often_as_it_asked(rankwise, tmp_path, reboot):
    plain, first = start_job(rankwise, "plain")
    patient, second = start_job(rankwise, "patient", "--requeue", 1)
    (tmp_path / "patient").unlink()
    reboot(first, second)
    assert rankwise.await_state(plain, "failed")["reason"] == "its node restarted"
    again = await_number(tmp_path / "patient")
    assert rankwise.await_state(patient, "running")["requeues"] == 1

    # A power cut can take the file that says that it had started.
    (records_of(rankwise, patient) / "status").unlink()
    reboot(again)
    assert rankwise.await_state(patient, "failed")["reason"] == "its node restarted"
    assert (starts(rankwise, "plain"), starts(rankwise, "patient")) == (1, 2)


def test_a_killed_supervisor_is_no_lost_node(rankwise):
    job, pid = start_job(rankwise, "job", "--requeue", 1)
    os.kill(parent_of(pid), signal.SIGKILL)
    assert rankwise.await_state(job, "failed")["reason"] == "its supervisor was killed"


def test_an_agent_recovers_from_truncated_stale_and_missing_records(rankwise, tmp_path):
    truncated, _ = start_job(rankwise, "truncated")
    missing, orphan = start_job(rankwise, "missing")
    rankwise.kill("agent")
    (stale := rankwise.home / "tasks/77-1-1000").mkdir()
    for folder in stale, records_of(rankwise, truncated):
        (folder / "task").write_bytes(b"\x0a\x40cut short")
        (folder / "status").write_bytes(b"")
    # Emptied, since the links in it are how the agent clears up.
    for name in "task", "status":
        (records_of(rankwise, missing) / name).unlink()
    os.rename(records_of(rankwise, missing), rankwise.home / "tasks/78-1-1000")
    (rankwise.home / "tasks/78-1-1000/socket").unlink()

    assert "lost the record of it" in rankwise.await_state(missing, "failed")["reason"]
    assert not is_alive(orphan)
    (tmp_path / "gate").touch()
    rankwise("wait", truncated)
    eventually(lambda: not os.listdir(rankwise.home / "tasks"), "the folders to go")
    assert (starts(rankwise, "truncated"), starts(rankwise, "missing")) == (1, 1)


def test_a_job_that_the_coordinator_has_lost_keeps_its_cores(rankwise, tmp_path):
    _, stray = start_job(rankwise, "stray", "-n", 2)
    rankwise.kill("coordinator")
    for file in rankwise.home.glob("state.db*"):
        shutil.move(file, tmp_path)
    job = rankwise.submit(*ONE_CORE, "test -e gate")
    eventually(lambda: "waits for its cores" in (rankwise.home / "agent.log").read_text())
    assert is_alive(stray) and rankwise.job(job)["state"] == "starting"
    (tmp_path / "gate").touch()
    rankwise("wait", job)


def test_the_token_is_renewed_by_writing_another(rankwise, rest):
    old = (rankwise.home / "token").read_text()
    assert rest("/v1/status", token=old)[0] == 200
    (rankwise.home / "token").write_text("another\n")
    assert [rest("/v1/status", token=token)[0] for token in (old, "another")] == [401, 200]
    (rankwise.home / "token").write_text("")
    assert [rest("/v1/status", token=token)[0] for token in ("another", "")] == [401, 401]


def test_a_daemons_log_is_bounded(rankwise):
    rankwise("up")
    log = rankwise.home / "coordinator.log"
    for _ in range(2):
        with open(log, "a") as file:
            file.write("chatter\n" * (1 << 20))
        rankwise.kill("agent")
        rankwise("up")
        assert " joined " in (text := log.read_text()) and "chatter" not in text
    older = rankwise.home.glob("coordinator.log.*")
    assert [file.read_text().count("chatter") for file in older] == [1 << 20]
