"""Real programs, by the commands that docs/programs.md gives."""

import os
import re
import shutil
import subprocess

import pytest

from support.jobs import cpu_set
from support.paths import BIN, ROOT
from support.rankwise import PATIENCE

PAGE = (ROOT / "docs/programs.md").read_text()
BLOCKS = dict(re.findall(r"^### (.*?)\n.*?```sh\n(.*?)```", PAGE, re.M | re.S))
EXPECTED = {
    "LAMMPS": ["on 2 procs for 200 steps with 2048 atoms"],
    "HPL and STREAM": ["Success=1", "CommWorldProcs=2", "HPL_nprow=1", "HPL_npcol=2"],
    "OpenFOAM": ["nProcs : 2", "Finalising parallel run", "Reconstructing volVectorFields"],
    "Python": ["norm 250000 from 2 ranks on CPUs {cores}"],
    "Fortran": ["pi is 3.14159265 on 2 ranks"],
    "MPI and OpenMP": ["rank 0 thread 0 of 2", "rank 0 thread 1 of 2"],
    "An array for Slurm": ["on 2 procs for 200 steps with 500 atoms", "with 864 atoms"],
}


@pytest.mark.parametrize("title", BLOCKS)
def test_an_example_runs_as_the_page_shows_it(rankwise, two_cores, tmp_path, title):
    examples = shutil.copytree(ROOT / "deploy/examples", tmp_path / "examples")
    env = {**rankwise.env, "PATH": f"{BIN}:{os.environ['PATH']}"}
    options = dict(capture_output=True, text=True, timeout=5 * PATIENCE, **rankwise.popen)
    done = subprocess.run(["sh", "-ec", BLOCKS[title]], cwd=examples, env=env, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    for text in EXPECTED[title]:
        assert text.format(cores=[sorted(core) for core in two_cores]) in done.stdout
    for thread, cpu in re.findall(r"thread (\d) of 2 on CPU (\d+)", done.stdout):
        assert cpu_set(cpu) <= two_cores[int(thread)]


def test_a_rank_is_told_to_start_a_thread_for_each_of_its_cores(rankwise):
    show = ["sh", "-c", "echo $OMP_NUM_THREADS $OMP_PLACES"]
    assert rankwise("run", "-n", 2, *show).stdout == "1\n1\n"
    assert rankwise("run", "--cores-per-rank", 2, *show).stdout == "2 cores\n"
    own = {**rankwise.env, "OMP_NUM_THREADS": "3", "OMP_PROC_BIND": "false"}
    assert rankwise("run", "--cores-per-rank", 2, *show, env=own).stdout == "3\n"

    # Not those of the job that submitted it.
    rankwise("run", "--cores-per-rank", 2, rankwise.program, "submit", "-n", 2, *show)
    rankwise("wait", 5)
    assert rankwise("logs", 5).stdout == "1\n1\n"
