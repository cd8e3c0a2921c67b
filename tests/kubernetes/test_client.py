"""Our Kubernetes client against the real API server. tests/unit has it against a stand-in."""

from support.paths import BUILD


def test_lists_in_pages_and_watches(cluster, space):
    env = {"RANKWISE_TEST_NAMESPACE": space.name}
    assert "ok 1 /watch/real" in cluster.run(BUILD / "tests/test_kube_watch", env=env).stdout
