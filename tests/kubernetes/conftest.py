"""One cluster for the whole run. docs/test-bed.md says how to keep it, or to use another."""

import pytest
from support.cluster import Cluster
from support.release import Images, Release


@pytest.fixture(scope="session")
def cluster():
    with Cluster() as cluster:
        yield cluster


@pytest.fixture(scope="session")
def images(cluster):
    return Images(cluster)


@pytest.fixture(scope="session")
def chart(cluster, images):
    """The release, in whatever state the last test left it."""
    return Release(cluster, images)


@pytest.fixture
def release(chart):
    """rankwise, installed with its default values."""
    if chart.values != {}:
        chart.install()
    yield chart
    for pod in chart.list("pods"):
        if pod["status"]["phase"] == "Running" and "deletionTimestamp" not in pod["metadata"]:
            assert " bug: " not in (log := chart.log(pod["metadata"]["name"])), log


@pytest.fixture
def space(cluster):
    """A namespace of the test's own."""
    space = cluster.namespace()
    yield space
    space.remove()


@pytest.fixture
def widgets(cluster):
    """Gives nodes some of a device, "example.com/widget": widgets({"node1": 2})."""
    given = set()

    def give(counts):
        for node, count in counts.items():
            given.add(node)
            amount = {"example.com/widget": count and str(count)}
            status = {"capacity": amount, "allocatable": amount}
            cluster.api("PATCH", f"/api/v1/nodes/{node}/status", {"status": status})

    yield give
    give(dict.fromkeys(given))


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    fixtures = getattr(item, "funcargs", {})
    if report.failed and report.when != "teardown":
        if "chart" in fixtures:
            report.sections.append(("rankwise's logs", fixtures["chart"].logs()))
        if "space" in fixtures:
            shown = fixtures["space"].kubectl("get", "pods,events", "-o", "wide", status=None)
            report.sections.append(("the test's namespace", shown.stdout))
