"""Runs each C test program."""

import subprocess
from pathlib import Path

import pytest
from support.paths import BUILD, ROOT

NAMES = sorted(path.stem for path in Path(__file__).parent.glob("test_*.c"))


@pytest.mark.parametrize("name", NAMES)
def test_program(name):
    done = subprocess.run([BUILD / "tests" / name], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]
    for line in done.stdout.splitlines():
        if "# SKIP" in line:
            pytest.skip(line)
