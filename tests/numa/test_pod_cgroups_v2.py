"""Pods' cgroups in a real v2 hierarchy, with sibling threads and two NUMA nodes."""

from support.guest import run_in_guest

SCRIPT = """
echo '+cpuset +cpu +memory' >/sys/fs/cgroup/cgroup.subtree_control
RANKWISE_TEST_CGROUPS=/sys/fs/cgroup test_pod_cgroups
"""


def test_pods_are_pinned_moved_and_given_back():
    assert "ok 6 /pod-cgroups/others-choices/kernel" in run_in_guest(SCRIPT)
