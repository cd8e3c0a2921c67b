"""The guest with 8 CPUs (2 packages x 2 cores x 2 threads), NUMA nodes and cgroup v2."""

import os
import platform
import subprocess

import pytest

from support.paths import BIN, BUILD, ROOT


def run_in_guest(script, numa_nodes=2):
    """Runs a bash script there as root, with our programs on PATH, and returns what it printed."""
    if platform.machine() != "x86_64" or "ID=debian" not in open("/etc/os-release").read():
        pytest.skip("the NUMA guest needs Debian on x86-64")
    env = {**os.environ, "NUMA_VM_NODES": str(numa_nodes), "NUMA_VM_TIMEOUT": "900"}
    env["PATH"] = f"{BIN}:{BUILD / 'tests'}:/usr/sbin:/usr/bin:/sbin:/bin"
    command = [ROOT / "tests/numa/guest.sh", "bash", "-euo", "pipefail", "-c", script]
    done = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
