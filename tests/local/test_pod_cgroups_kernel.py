"""Pods' cgroups in this machine's own hierarchy, within a subtree that the test makes."""

import os
import subprocess

from support.jobs import needs_root
from support.paths import BUILD


@needs_root
def test_pods_are_pinned_moved_and_given_back(two_cores):
    env = {**os.environ, "RANKWISE_TEST_CGROUPS": "/sys/fs/cgroup"}
    done = subprocess.run([BUILD / "tests/test_pod_cgroups"], env=env, capture_output=True)
    assert done.returncode == 0, (done.stdout + done.stderr).decode()
    assert b"ok 6 /pod-cgroups/others-choices/kernel" in done.stdout
