"""`rankwise run` in place of mpirun."""

import os
import pty
import resource
import signal
import subprocess

import pytest

from support.jobs import PROBE, probe_lines
from support.rankwise import PATIENCE

LAUNCHERS = ["openmpi", "mpich", "none"]


def shell(rankwise, script, launcher="none", ranks=1, **options):
    return rankwise("run", "-n", ranks, "--launcher", launcher, "--", "sh", "-c", script, **options)


def test_without_a_size_a_job_gets_every_core(rankwise):
    lines = probe_lines(rankwise("run", "--", PROBE).stdout)
    assert [(line["rank"], line["ranks"]) for line in lines] == [(0, 2), (1, 2)]


@pytest.mark.parametrize("size", [["-np", "2"], ["-n2"], ["--ranks=2"]])
def test_takes_the_size_as_mpirun_and_srun_do(rankwise, size):
    assert rankwise("run", *size, "printenv", "RANKWISE_RANKS").stdout == "2\n2\n"


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_output_and_status_reach_the_caller(rankwise, launcher):
    done = shell(rankwise, "echo out; echo err >&2; exit 7", launcher, status=7)
    assert done.stdout.startswith("out\n") and "err\n" in done.stderr
    job = rankwise.job(1)
    assert (job["state"], job["exit_code"]) == ("failed", 7)


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_a_killing_signal_is_named(rankwise, launcher):
    done = shell(rankwise, "kill -SEGV $$", launcher, status=128 + signal.SIGSEGV)
    assert "Segmentation fault" in done.stderr
    assert rankwise.job(1)["exit_code"] == 128 + signal.SIGSEGV


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_input_reaches_the_program(rankwise, launcher):
    assert shell(rankwise, "cat", launcher, input="one\ntwo\n").stdout == "one\ntwo\n"


def test_typed_input_reaches_the_program(rankwise):
    keyboard, terminal = pty.openpty()
    with rankwise.start("run", "--launcher", "none", "head", "-n", 1, stdin=terminal) as run:
        os.write(keyboard, b"typed\n")
        assert run.communicate(timeout=PATIENCE)[0] == "typed\n"
    os.close(keyboard)
    os.close(terminal)


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_arguments_arrive_unchanged(rankwise, launcher):
    words = [b"a b", b"'q\"", b"$HOME", b":", b"", b"\xff\xfe", b"-n", b"--", b"*", b"x\ny"]
    command = ["run", "-n", 1, "--launcher", launcher, "--", "printf", "<%s>", *words]
    assert rankwise(*command, text=False).stdout == b"".join(b"<%s>" % word for word in words)
    assert "\\xff\\xfe" in rankwise("show", 1).stdout


def test_a_job_has_its_callers_settings_not_the_daemons(rankwise, tmp_path):
    rankwise("up", env={**rankwise.env, "OF_DAEMON": "1"})
    (folder := tmp_path / "a folder").mkdir()

    def restrict():
        os.umask(0o027)
        resource.setrlimit(resource.RLIMIT_NOFILE, (321, 400))

    script = 'pwd; umask; ulimit -n; echo "$SECRET.$OF_DAEMON"'
    env = {**rankwise.env, "SECRET": "open sesame"}
    done = shell(rankwise, script, "openmpi", cwd=folder, env=env, preexec_fn=restrict)
    assert done.stdout.splitlines() == [str(folder), "0027", "321", "open sesame."]
    assert "sesame" not in rankwise("show", "--json", 1).stdout


def test_long_output_arrives_whole(rankwise):
    done = shell(rankwise, "head -c 40000000 /dev/zero", text=False)
    assert done.stdout == bytes(40_000_000)


def test_a_reader_that_leaves_ends_the_job_as_in_a_pipeline(rankwise):
    with rankwise.start("run", "--launcher", "none", "yes") as run:
        assert run.stdout.readline() == "y\n"
        run.stdout.close()
        assert run.wait(PATIENCE) == 128 + signal.SIGPIPE


def test_a_program_of_another_mpi_gets_its_own_launcher(rankwise, mpich_probe):
    lines = probe_lines(rankwise("run", "-n", 2, "--", mpich_probe).stdout)
    assert [(line["rank"], line["ranks"]) for line in lines] == [(0, 2), (1, 2)]
    assert lines[0]["cpus"] != lines[1]["cpus"]


def test_the_wrong_launcher_is_refused(rankwise, mpich_probe):
    done = rankwise("run", "--launcher", "openmpi", "--", mpich_probe, status=1)
    assert "linked to MPICH" in done.stderr


def test_a_script_cannot_hide_the_wrong_mpi(rankwise, mpich_probe):
    for program, launcher in [(mpich_probe, "openmpi"), (PROBE, "mpich")]:
        done = shell(rankwise, str(program), launcher, ranks=2, status=None)
        assert done.returncode != 0 and probe_lines(done.stdout) == []
        # Newer MPICH does not quote the setting that stopped it.
        assert any(word in done.stdout + done.stderr for word in ("--launcher", "MPIR_pmi_init"))


def test_mpirun_in_a_script_stays_on_the_jobs_cores(rankwise):
    rankwise.submit("--launcher", "none", "sleep", 1000)
    lines = probe_lines(shell(rankwise, f"mpirun.openmpi {PROBE}").stdout)
    assert [line["cpus"] for line in lines] == [rankwise.job(2)["placement"][0]["cpus"]]


def test_commands_that_race_to_start_the_daemons_agree(rankwise):
    runs = [rankwise.start("run", "--launcher", "none", "echo", n) for n in range(6)]
    assert [run.communicate(timeout=PATIENCE)[0] for run in runs] == [f"{n}\n" for n in range(6)]
    assert len(rankwise.json("jobs", "--all")) == 6


def test_a_submitted_job_survives_logout(rankwise, tmp_path):
    login = f"{rankwise.program} submit -n 1 {PROBE} gate; kill -HUP 0; sleep 1000"
    options = dict(cwd=tmp_path, env=rankwise.env, capture_output=True, start_new_session=True)
    assert subprocess.run(["sh", "-c", login], **options).returncode == -signal.SIGHUP
    (tmp_path / "gate").touch()
    rankwise("wait", 1)
