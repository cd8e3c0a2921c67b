"""Installing, upgrading and removing rankwise under running jobs."""

import json

import pytest
from support.cluster import until
from support.mpijobs import HOLD, allowed_cpus, await_condition, await_reports, let_go, mpijob

CRD = "mpijobs.kubeflow.org"


def plugin(cluster, *arguments):
    return json.loads(cluster.run("kubectl", "rankwise", *arguments, "--json").stdout)


def cgroup_settings(cluster, space):
    """Every cpuset and quota at and under the namespace's pods."""
    settings = {}
    for pod in space.list("pods"):
        script = f"""find /sys/fs/cgroup/ -path '*pod{pod["metadata"]["uid"]}*' \\
            '(' -name cpuset.cpus -o -name cpu.cfs_quota_us ')' -exec grep -H '' {{}} +"""
        lines = cluster.on_node(pod["spec"]["nodeName"], "sh", "-c", script).split()
        settings.update(line.rsplit(":", 1) for line in lines)
    return settings


def start_neighbours(cluster, space, image):
    names = []
    for node in cluster.nodes():
        container = {"name": "idle", "image": image, "command": ["sleep", "inf"]}
        spec = {"nodeName": node, "containers": [container], "terminationGracePeriodSeconds": 0}
        names.append(f"neighbour-{len(names)}")
        space.create({"kind": "Pod", "metadata": {"name": names[-1]}, "spec": spec})
    until(lambda: all(space.get("pods", name)["status"]["phase"] == "Running" for name in names))
    return names


def uids(pods):
    return {pod["metadata"]["uid"] for pod in pods}


def test_upgrade_keeps_jobs_pinned_and_uninstall_gives_all_back(release, images, space):
    cluster = release.cluster
    neighbours = start_neighbours(cluster, space, images.mpi())
    whole = allowed_cpus(space, neighbours[0])
    job = mpijob("held", images.mpi(), ["probe", HOLD])
    worker = job["spec"]["mpiReplicaSpecs"]["Worker"]["template"]["spec"]["containers"][0]
    worker["resources"]["limits"] = {"cpu": "1"}
    space.create(job)
    workers = [report["host"] for report in await_reports(space, "held")]
    pinned = [allowed_cpus(space, pod) for pod in workers]
    assert whole not in pinned
    placement = plugin(cluster, "show", "-n", space.name, "held")["placement"]
    before, old = uids(space.list("pods")), uids(release.list("pods"))

    more = {"resources": {"requests": {"memory": "130Mi"}}}
    release.install({"agent": more, "coordinator": more})
    assert not old & uids(release.list("pods"))
    assert [allowed_cpus(space, pod) for pod in workers] == pinned
    shown = plugin(cluster, "show", "-n", space.name, "held")
    assert (shown["state"], shown["placement"]) == ("running", placement)

    release.uninstall()
    assert {allowed_cpus(space, pod) for pod in workers + neighbours} == {whole}
    if cluster.is_testbed:
        settings = cgroup_settings(cluster, space)
        assert {value for path, value in settings.items() if path.endswith("cpus")} == {whole}
        assert list(settings.values()).count("100000") == 2 * len(workers)
    assert space.get("mpijobs", "held") and uids(space.list("pods")) == before
    for kind in ("clusterroles", "clusterrolebindings"):
        assert not cluster.list(kind, labels="app.kubernetes.io/name=rankwise")

    # As if somebody else had installed the CRD.
    foreign = {"metadata": {"labels": None, "annotations": None}}
    foreign["spec"] = {"names": {"shortNames": ["theirs"]}}
    spec = cluster.patch("customresourcedefinitions", CRD, foreign)["spec"]
    release.install()
    assert cluster.get("customresourcedefinitions", CRD)["spec"] == spec
    until(lambda: [allowed_cpus(space, pod) for pod in workers] == pinned, "the job's adoption")
    let_go(space, "held")
    await_condition(space, "held", "Succeeded")


@pytest.fixture
def volume(cluster):
    """A volume for the chart's claim, on a test bed, which has no provisioner."""
    if not cluster.is_testbed:
        yield
        return
    folder = cluster.on_node("node1", "mktemp", "-d", "-p", "/var/lib").strip()
    on_node1 = {"key": "kubernetes.io/hostname", "operator": "In", "values": ["node1"]}
    spec = {
        "capacity": {"storage": "2Gi"},
        "accessModes": ["ReadWriteOnce"],
        "local": {"path": folder},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [on_node1]}]}},
    }
    metadata = {"generateName": "rankwise-"}
    made = cluster.create({"kind": "PersistentVolume", "metadata": metadata, "spec": spec})
    yield
    cluster.delete("persistentvolumes", made["metadata"]["name"])


def start_pinned(space, images):
    """Returns the job's one worker, and its CPUs."""
    space.create(mpijob("held", images.mpi(), ["probe", HOLD], workers=1))
    (report,) = await_reports(space, "held")
    return report["host"], allowed_cpus(space, report["host"])


def test_node_that_is_no_longer_selected_is_given_back(release, images, space):
    worker, pinned = start_pinned(space, images)
    release.install({"nodeSelector": {"pool": "elsewhere"}})
    assert allowed_cpus(space, worker) != pinned


def test_observing_only_with_a_volume(release, images, space, volume):
    """Two settings at once, to save an upgrade."""
    worker, pinned = start_pinned(space, images)
    release.install({"observeOnly": True, "persistence": {"enabled": True}})
    try:
        assert allowed_cpus(space, worker) != pinned
        space.create(mpijob("loose", images.mpi(), workers=1))
        release.cluster.run("kubectl", "rankwise", "wait", "-n", space.name, "loose")
        assert space.list("events", fields="reason=NotPinned,involvedObject.name=loose")
        space.delete("mpijobs", "loose")
        release.restart("coordinator")
        assert plugin(release.cluster, "show", "-n", space.name, "loose")["state"] == "succeeded"
    finally:
        release.delete("persistentvolumeclaims", "rankwise-state")
