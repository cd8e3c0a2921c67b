"""Job scripts: their copy, their #SBATCH lines, and the launchers that they start."""

import subprocess
from pathlib import Path

import pytest

from support.jobs import PROBE, cpu_set, probe_lines
from support.paths import ROOT
from support.programs import require_micromamba


@pytest.fixture(scope="session")
def open_mpi_5(tmp_path_factory):
    require_micromamba()
    install = [ROOT / "tools/install-conda", "openmpi5-local", "openmpi=5"]
    prefix = Path(subprocess.check_output(install, text=True).splitlines()[-1])
    probe = tmp_path_factory.mktemp("openmpi5") / "probe"
    flags = [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lmpi"]
    subprocess.run(
        ["gcc", ROOT / "tests/programs/probe.c", "-o", probe, *flags, "-lnuma"], check=True
    )
    return prefix / "bin/mpiexec", probe


@pytest.fixture(params=["openmpi4", "openmpi5", "mpich"])
def mpi(request):
    """An MPI's launcher, and the probe built with it."""
    if request.param == "openmpi5":
        return request.getfixturevalue("open_mpi_5")
    if request.param == "mpich":
        return "mpiexec.mpich", request.getfixturevalue("mpich_probe")
    return "mpirun", PROBE


@pytest.fixture
def script(tmp_path):
    def write(*lines, name="job.sh"):
        (tmp_path / name).write_text("\n".join(["#!/bin/bash", *lines]))
        return name

    return write


def places(output):
    """For each part of the output, the CPUs of its ranks."""
    parts = [probe_lines(part) for part in output.split("next\n")]
    assert all(line["ranks"] == len(part) for part in parts for line in part)
    return [[cpu_set(line["cpus"]) for line in part] for part in parts]


def test_every_way_to_start_ranks_binds_them_alike(rankwise, script, two_cores, mpi):
    mpirun, probe = mpi
    starts = [f"{mpirun} {probe}", f"{mpirun} -np $SLURM_NTASKS {probe}", f"srun {probe}"]
    job = script("#SBATCH -n 2", "\necho next\n".join(starts))
    assert places(rankwise("run", job).stdout) == [two_cores] * 3
    assert places(rankwise("run", "-n", 2, probe).stdout) == [two_cores]


def test_a_plain_mpirun_has_the_jobs_size_and_cores(rankwise, script, two_cores, mpi):
    run = ["run", "--launcher", "none"]
    job = script("{} {}".format(*mpi))
    both = two_cores[0] | two_cores[1]
    assert places(rankwise(*run, "--cores-per-rank", 2, job).stdout) == [[both]]
    if "mpich" not in str(mpi[0]):
        hybrid = script("{} --map-by slot:PE=2 {}".format(*mpi))
        assert places(rankwise(*run, "--cores-per-rank", 2, hybrid).stdout) == [[both]]
    together = script("{0} -n 1 {1} >one & {0} -n 1 {1}; wait; echo next; cat one".format(*mpi))
    assert places(rankwise(*run, "-n", 2, together).stdout) == [[both], [both]]

    blocker = rankwise.await_state(rankwise.submit(*run[1:], "sleep", 1000), "running")
    free = both - cpu_set(blocker["placement"][0]["cpus"])
    assert places(rankwise(*run, script("{} {}".format(*mpi))).stdout) == [[free]]


def test_a_rank_can_submit_the_next_job(rankwise, two_cores, mpi):
    mpirun, probe = mpi
    submit = f"{rankwise.program} submit -n 2 {probe}"
    rankwise("run", "--launcher", "none", mpirun, "-n", 1, "sh", "-c", submit)
    rankwise("wait", 2)
    assert len(places(rankwise("logs", 2).stdout)[0]) == 2


def test_the_wrong_mpirun_in_a_script_fails(rankwise, script, mpich_probe):
    done = rankwise("run", script("#SBATCH -n 2", f"mpirun {mpich_probe}"), status=None)
    assert done.returncode != 0 and probe_lines(done.stdout) == []
    # A later MPICH fails without quoting our hint.
    is_old = "\t4.0" in subprocess.check_output(["mpichversion"], text=True)
    assert ("uses MPICH" if is_old else "MPI_Init") in done.stdout + done.stderr


def test_steps_take_turns_on_cores_of_their_own(rankwise, script):
    script(
        "cpus=$(awk '/Cpus_allowed_list/ {print $2}' /proc/self/status)",
        "mkdir held-$cpus && touch seen-$cpus || exit",
        "until [ $(ls -d seen-* | wc -l) = 2 ]; do sleep 0.05; done",
        "rmdir held-$cpus; echo done",
        name="step.sh",
    )
    job = script(
        "#SBATCH --ntasks-per-node=2",
        "for i in 1 2 3 4 5; do srun -N1 -n1 --exclusive bash step.sh & done; wait",
        "srun printenv SLURM_PROCID | sort",
        "srun -N 2 --ntasks-per-node 2 true; srun -n 5 --ntasks-per-node 1 true",
        "srun -n 3 true; srun --gres=gpu:1 true; srun -n 1 sh -c 'exit 7'",
    )
    done = rankwise("run", job, status=7)
    assert done.stdout.split() == ["done"] * 5 + ["0", "1"]
    assert all(f"too few for {tasks} x 1" in done.stderr for tasks in (3, 4, 5))
    assert "cannot take '--gres=gpu:1'" in done.stderr


def test_a_script_is_copied_and_still_finds_its_folder(rankwise, script, tmp_path):
    (folder := tmp_path / "a folder").mkdir()
    (folder / "beside.py").write_text("print('python')")
    (folder / "job.py").write_text("#!/usr/bin/python3 -B\nimport beside")
    shell = script('ls "$(dirname "$0")"/b*.py; echo "$1"', name="a folder/job.sh")
    blocker = rankwise.submit("-n", 2, "--launcher", "none", "sleep", 1000)
    jobs = [
        rankwise.submit("--launcher", "none", name, "a b") for name in (shell, folder / "job.py")
    ]
    (folder / "job.sh").write_text("echo edited")
    (folder / "job.py").unlink()
    rankwise("cancel", blocker)
    rankwise("wait", *jobs)
    rankwise("wait", again := rankwise("rerun", jobs[0]).stdout.strip())
    first = f"{folder}/beside.py\na b\n"
    assert [rankwise("logs", job).stdout for job in [*jobs, again]] == [first, "python\n", first]
    assert sorted(path.name for path in folder.iterdir()) == ["beside.py", "job.sh"]
    assert rankwise.job(again)["command"].get("script") is None


def test_directives_are_honoured_or_reported(rankwise, script, tmp_path):
    (tmp_path / "case").mkdir()
    job = script(
        '#SBATCH -J "my run" --time=1-2 # a comment',
        "#SBATCH -c2 --mem 300 -D case",
        "#SBATCH --array=3-7:4%1 -o logs/%x-%A_%2a.out --error=%j.err",
        "#SBATCH -p gpu --export=ALL,A=b",
        "echo $SLURM_ARRAY_{JOB_ID,TASK_ID,TASK_COUNT} $SLURM_CPUS_PER_TASK $A $SLURM_SUBMIT_DIR",
        "echo $SLURM_JOB_ID$SLURM_JOBID >&2",
        "#SBATCH -n 2",
    )
    done = rankwise("submit", job)
    assert "line 5: ignoring -p gpu" in done.stderr and "SLURM_JOBID will not" in done.stderr
    assert "line 8: ignoring '#SBATCH -n 2': it comes after the first command" in done.stderr
    rankwise("wait", 1, 2)
    assert (tmp_path / "case/logs/my run-1_07.out").read_text() == f"1 7 2 2 b {tmp_path}\n"
    assert (tmp_path / "case/2.err").read_text() == "2\n"
    assert "logs/my run-1_03.out" in rankwise("logs", 1).stdout
    request = rankwise.job(1)["request"]
    assert (request["time_limit"], int(request["memory"])) == (26 * 3600, 300 << 20)

    overrides = ["--time", "1m", "--cores-per-rank", 1, "-n", 2, "--app", "b", "--array", 9]
    rankwise("wait", rankwise.submit(*overrides, job))
    assert (tmp_path / "case/logs/b-3_09.out").read_text() == f"3 9 1 1 b {tmp_path}\n"
    assert (rankwise.job(3)["ranks"], rankwise.job(3)["time_limit"]) == (2, 60)
    assert "use `rankwise submit`" in rankwise("run", job, status=1).stderr
    assert "name it without 'bash'" in rankwise("submit", "bash", job, status=1).stderr


def test_a_dependency_on_an_array_waits_for_all_of_it(rankwise, script, tmp_path):
    array = script(
        "#SBATCH -n 1 --array=1-2",
        "[ $SLURM_ARRAY_TASK_ID = 1 ] || until [ -e go ]; do sleep 0.05; done",
    )
    rankwise("submit", array)
    rankwise("wait", 1)
    last = rankwise.submit(script("#SBATCH -n 1 -d afterok:1", "test -e go", name="last.sh"))
    rankwise("run", "-n", 1, "--launcher", "none", "true")
    assert rankwise.job(last)["state"] == "queued"

    rankwise("submit", array)
    both = script("#SBATCH -d afterok:1:5", "true", name="both.sh")
    assert "job 5 is an array" in rankwise("submit", both, status=1).stderr
    (tmp_path / "go").touch()
    rankwise("wait", last)


def test_a_script_as_other_systems_save_it(rankwise, tmp_path):
    text = "#!/bin/sh\n#SBATCH -n 2\necho $SLURM_NTASKS\n"
    for saved in ["\ufeff" + text.replace("\n", "\r\n"), text.replace("\n", "\r"), text.strip()]:
        (tmp_path / "job").write_bytes(saved.encode())
        assert rankwise("run", "job").stdout == "2\n"
    for encoding in ["utf-16", "utf-16-be", "utf-16-le"]:
        (tmp_path / "job").write_bytes(text.encode(encoding))
        assert "UTF-16" in rankwise("run", "job", status=1).stderr
