"""Evictions, deletions, lost nodes, and restarts with or without the database."""

import json

import pytest
from support.cluster import until
from support.mpijobs import (
    HOLD,
    allowed_cpus,
    await_condition,
    await_reason,
    await_reports,
    let_go,
    mpijob,
    pods_of,
    quick_job,
    replicas,
    template,
)

pytestmark = pytest.mark.usefixtures("release")


@pytest.fixture
def rivals(cluster, space, images, widgets):
    """A running job, "first", and one that waits for its place, "second"."""
    widgets(dict.fromkeys(cluster.nodes()[:2], 1))
    jobs = mpijob("first", images.mpi(), ("probe", HOLD)), quick_job(
        "second", images.mpi(), workers=2
    )
    for job in jobs:
        template(job)["containers"][0]["resources"]["limits"] = {"example.com/widget": "1"}
    space.create(jobs[0])
    await_reports(space, "first")
    space.create(jobs[1])
    await_reason(space, "second", "Scheduled", "Waiting")


def ask(space, *arguments):
    return space.cluster.run("kubectl", "rankwise", *arguments, "-n", space.name).stdout


def jobs_of(space):
    jobs = json.loads(ask(space, "jobs", "--all", "--json"))
    return {job["key"].split("/")[1]: job for job in jobs}


def evict(space, pod):
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}}
    space.cluster.api("POST", space.path("pods", pod) + "/eviction", eviction)


def test_an_evicted_worker_frees_the_jobs_cores(space, rivals):
    evict(space, "first-worker-1")
    assert await_condition(space, "first", "Failed")["reason"] == "MPIJobEvicted"
    await_condition(space, "second", "Succeeded")
    assert jobs_of(space)["first"]["reason"] == "worker first-worker-1 was evicted"


def test_a_worker_that_is_killed_for_memory_says_so(space, images):
    job = quick_job("greedy", images.mpi(), "sleep 999")
    worker = template(job)["containers"][0]
    worker["command"] = ["sh", "-c", "x=x; while :; do x=$x$x; done"]
    worker["resources"]["limits"] = {"memory": "32Mi"}
    space.create(job)
    message = await_condition(space, "greedy", "Failed")["message"]
    assert "worker greedy-worker-0 was killed for exceeding its memory limit of 32Mi" in message


def test_a_deleted_worker_comes_back_to_its_seat(space, images):
    space.create(quick_job("stays", images.mpi(), "sleep 999"))
    await_condition(space, "stays", "Running")
    old = space.get("pods", "stays-worker-0")
    space.delete("pods", "stays-worker-0")

    def replacement():
        pod = space.get("pods", "stays-worker-0")
        return pod and pod["metadata"]["uid"] != old["metadata"]["uid"] and pod

    assert until(replacement)["metadata"]["annotations"] == old["metadata"]["annotations"]


def test_logs_and_cancelling_through_the_cli(space, rivals):
    jobs = jobs_of(space)
    assert ask(space, "logs", jobs["first"]["id"]).count('{"rank"') == 2
    for name in ("second", "first"):
        ask(space, "cancel", jobs[name]["id"])
        assert await_condition(space, name, "Failed")["reason"] == "MPIJobCancelled"
    until(lambda: jobs_of(space)["first"]["state"] == "cancelled")


def forge(space, image):
    """Pods that claim the cores of "first", and pods that claim to fill its nodes."""
    for index, worker in enumerate(pods_of(space, "first", "worker")):
        notes, node = worker["metadata"]["annotations"], worker["spec"]["nodeName"]
        spec = replicas(1, image, None, command=["sleep", "999"])["template"]["spec"]
        labels = {"rankwise.io/gang": "thieves"}
        metadata = {"name": f"thief-{index}", "labels": labels, "annotations": notes}
        space.create({"kind": "Pod", "metadata": metadata, "spec": {**spec, "nodeName": node}})
        metadata = {"name": f"ghost-{index}", "annotations": {"rankwise.io/node": node}}
        spec = replicas(1, image, "999")["template"]["spec"]
        space.create({"kind": "Pod", "metadata": metadata, "spec": spec})


def test_restarts_and_a_lost_database_disturb_no_job(release, space, images, rivals):
    def state():
        pods = pods_of(space, "first", "worker") + pods_of(space, "first", "launcher")
        return [
            (p["metadata"]["uid"], p["status"]["containerStatuses"][0]["containerID"]) for p in pods
        ], [allowed_cpus(space, f"first-worker-{i}") for i in (0, 1)]

    def epoch():
        lease = release.get("leases", "rankwise-coordinator")
        return int(lease["metadata"]["annotations"]["rankwise.io/epoch"])

    def restarts():
        return release.pods("coordinator")[0]["status"]["containerStatuses"][0]["restartCount"]

    forge(space, images.mpi())
    before, jobs, count = state(), jobs_of(space), restarts()
    # A higher epoch makes the coordinator stop. Its container starts again, on the same volume.
    far = epoch() + 10**6
    release.patch(
        "leases",
        "rankwise-coordinator",
        {"metadata": {"annotations": {"rankwise.io/epoch": str(far)}}},
    )
    until(lambda: restarts() > count and epoch() > far)
    release.await_ready()
    assert {n: job["id"] for n, job in jobs_of(space).items()} == {
        n: job["id"] for n, job in jobs.items()
    }
    assert state() == before

    # Without persistence a new pod has a new, empty volume.
    far = epoch()
    release.restart("coordinator")
    assert epoch() > far
    until(lambda: "second" in jobs_of(space))
    found = jobs_of(space)
    assert found.keys() == {"first", "second"}
    assert (found["first"]["state"], found["second"]["state"]) == ("running", "queued")
    assert found["first"]["placement"] == jobs["first"]["placement"]
    release.restart("agent")
    assert state() == before

    let_go(space, "first")
    await_condition(space, "first", "Succeeded")
    await_condition(space, "second", "Succeeded")


@pytest.fixture
def exposed(cluster, release, space, images):
    """A node without the coordinator, and two jobs that run there: "plain", and "patient", which
    asks to be queued again."""
    if not cluster.is_testbed:
        pytest.skip("only the test bed's nodes can be cut off and rebooted")
    home = release.pods("coordinator")[0]["spec"]["nodeName"]
    node = next(name for name in cluster.nodes() if name != home)
    for name, annotations in ("plain", {}), ("patient", {"requeue": "2"}):
        job = quick_job(name, images.mpi(), "sleep 999", cpu="100m", annotations=annotations)
        template(job)["nodeSelector"] = {"kubernetes.io/hostname": node}
        template(job, "Launcher")["nodeSelector"] = {"kubernetes.io/hostname": home}
        space.create(job)
    for name in "plain", "patient":
        await_condition(space, name, "Running")
    return node


def await_requeues(space, count):
    def runs_again():
        job = jobs_of(space)["patient"]
        assert job["state"] in ("queued", "starting", "running"), job
        return (job["state"], job["requeues"]) == ("running", count)

    until(runs_again, "the job to run again")


def test_a_node_that_reboots_is_cut_off_or_is_lost(cluster, release, space, exposed):
    def link(state):
        cluster.run("ip", "link", "set", exposed, state)

    cluster.testbed("reboot", exposed)
    failure = await_condition(space, "plain", "Failed")
    assert (failure["reason"], failure["message"]) == ("NodeLost", f"its node {exposed} restarted")
    await_requeues(space, 1)

    worker = space.get("pods", "patient-worker-0")["metadata"]["uid"]
    link("down")
    try:
        # The node controller would take 50 s to say so, and 5 minutes to evict.
        silent = {"conditions": [{"type": "Ready", "status": "Unknown"}]}
        cluster.api("PATCH", f"/api/v1/nodes/{exposed}/status", {"status": silent})
        assert jobs_of(space)["patient"]["state"] == "running"
        evict(space, "patient-worker-0")
        until(lambda: "have not ended yet" in jobs_of(space)["patient"]["reason"])
        assert f"its node {exposed} was lost" in jobs_of(space)["patient"]["reason"]
        assert space.get("pods", "patient-worker-0")["metadata"]["uid"] == worker
    finally:
        link("up")
    await_requeues(space, 2)
    release.await_ready()


def test_an_api_server_restart_and_a_restored_backup_disturb_no_job(
    cluster, release, space, rivals
):
    def inside(command, redirection):
        line = f"kubectl -n rankwise exec -i deploy/rankwise-coordinator -- rankwise {command} - "
        cluster.run("sh", "-c", line + redirection, status=None if command == "restore" else 0)

    def restarts():
        return release.pods("coordinator")[0]["status"]["containerStatuses"][0]["restartCount"]

    def state():
        return {name: (job["id"], job["state"]) for name, job in jobs_of(space).items()}

    before, count, backup = state(), restarts(), f"{cluster.folder.name}/backup.db"
    inside("backup", f">{backup}")
    inside("restore", f"<{backup}")
    until(lambda: restarts() > count, "the coordinator to start again")
    release.await_ready()
    assert "restoring a backup" in release.logs() and state() == before

    if cluster.is_testbed:
        cluster.testbed("restart-api")
    let_go(space, "first")
    await_condition(space, "first", "Succeeded")
    await_condition(space, "second", "Succeeded")
    assert restarts() == count + 1
