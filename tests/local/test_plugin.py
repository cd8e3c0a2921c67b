"""The kubectl plugin, as far as it goes without a cluster."""

import subprocess

import pytest
from support.paths import BIN


@pytest.mark.parametrize(
    "words, advice",
    [
        ("replay log.swf", "kubectl apply"),
        ("token", "kubectl create token"),
        ("images prune", "where it is typed"),
        ("doctor --hardware node1", "where it is typed"),
    ],
)
def test_no_command_acts_on_this_machine_instead(tmp_path, words, advice):
    command = [BIN / "kubectl-rankwise", *words.split()]
    done = subprocess.run(command, env={"HOME": tmp_path}, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "")
    assert advice in done.stderr
