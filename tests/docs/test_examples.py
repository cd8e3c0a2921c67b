"""Runs the manual's sh blocks as typed, on two cores: a page's in order, in one shell."""

import os
import re
import subprocess

import pytest

from support import manual, stand_ins
from support.paths import BIN, ROOT
from support.rankwise import PATIENCE

# The blocks that cannot run here, by page and first words, with the test that has them or why not.
ELSEWHERE = {
    ("README.md", "tools/quickstart"): "installs packages, and runs these tests",
    ("api.md", "kubectl"): "needs a pod; tests/support/release.py makes such a call",
    ("configuration.md", "COORDINATOR_OPTIONS"): "is read by systemd",
    ("containers.md", "sudo apt install"): "needs sudo and a registry",
    ("development.md", "tools/test"): "runs these tests",
    ("install.md", "sudo apt install"): "tests/installed/test_installed.py, with dpkg",
    ("install.md", "tools/install-packages"): "tests/installed/test_installed.py, with a prefix",
    ("operations.md", "deploy/build-image"): "needs a registry; see tests/support/release.py",
    ("operations.md", "kubectl rankwise jobs"): "tests/kubernetes/test_access.py, with its names",
    ("operations.md", "kubectl create"): "tests/kubernetes/test_access.py, as typed",
    ("operations.md", "kubectl -n rankwise patch"): "tests/kubernetes/test_identity.py, as typed",
    ("programs.md", "cd "): "tests/local/test_programs.py, as typed",
    ("reliability.md", "pod="): "would replace the database under the cluster's other tests",
    ("reliability.md", "build/tests/faults"): "takes minutes; see tests/faults/test_faults.py",
    ("resizing.md", "cd deploy/examples/lammps"): "takes minutes; see tests/local/test_resize.py",
    ("security.md", "tools/fuzz"): "takes minutes, and needs clang",
    ("sensors.md", "sudo rankwise doctor"): "loads the machine, and sets its power controls",
    ("simulation.md", "sacct"): "needs Slurm",
    ("test-bed.md", "tools/test"): "runs the tests on a cluster",
    ("test-bed.md", "bed="): "tests/support/cluster.py drives that script",
    ("test-bed.md", "KUBECONFIG="): "needs another cluster",
    ("workstation.md", "sudo systemctl"): "needs systemd; see tests/local/test_service.py",
}
# A block that starts with such a comment is that file, for the page's commands to use.
FILE = re.compile(r"# ([\w-]+\.\w+)\n")


def starts(block, page, start):
    return block.page == page and block.text.startswith(start)


def runnable(page):
    blocks = manual.blocks(page, "sh")
    return [block.text for block in blocks if not any(starts(block, *key) for key in ELSEWHERE)]


def check_jobs(rankwise):
    """`submit` succeeds whatever becomes of its job. Of a long array, a dozen will do."""
    surplus = [job["id"] for job in rankwise.json("jobs") if is_surplus(job)]
    if surplus:
        rankwise("cancel", *surplus)
    for job in rankwise.json("jobs", "--all"):
        if job["state"] not in ("succeeded", "cancelled"):
            done = rankwise("wait", job["id"], status=None)
            assert done.returncode == 0, done.stderr + rankwise("logs", job["id"]).stdout


def is_surplus(job):
    return (job["request"]["array_index"] or 0) > 12


@pytest.mark.parametrize("page", filter(runnable, manual.PAGES))
def test_a_pages_commands_succeed(rankwise, two_cores, page):
    folder, script = rankwise.folder, ""
    for text in runnable(page):
        if named := FILE.match(text):
            stand_ins.write(folder / named[1], text, 0o755)
        else:
            script += text
    stand_ins.furnish(folder, script)
    rankwise.env |= {"HOME": str(folder), "PATH": f"{folder}/bin:{BIN}:{os.environ['PATH']}"}
    options = dict(stdin=subprocess.DEVNULL, timeout=5 * PATIENCE)
    options["preexec_fn"] = lambda: os.sched_setaffinity(0, two_cores[0] | two_cores[1])
    # What it prints is in pytest's report of a failure.
    status = subprocess.call(manual.shell(script), cwd=folder, env=rankwise.env, **options)
    assert status == 0
    if rankwise.home.exists() and not rankwise.json("up")["simulated"]:
        check_jobs(rankwise)


def test_each_exception_has_its_block_and_its_test():
    blocks = [block for page in manual.PAGES for block in manual.blocks(page, "sh")]
    assert [key for key in ELSEWHERE if not any(starts(block, *key) for block in blocks)] == []
    for path in re.findall(r"tests/[\w/.]+", " ".join(ELSEWHERE.values())):
        assert (ROOT / path).exists()


@pytest.mark.parametrize("page", manual.PAGES)
def test_commands_are_in_no_other_kind_of_block(page):
    others = [block for block in manual.blocks(page) if block.language != "sh"]
    assert [b.text for b in others if re.match(r"(\$ )?(rankwise|kubectl|sudo) ", b.text)] == []
