"""Other controllers' pods that carry our scheduling gate."""

import pytest
from support.cluster import until
from support.mpijobs import LABEL, allowed_cpus, events, mpijob, replicas

pytestmark = pytest.mark.usefixtures("release")


def gated(image, *command, **container):
    template = replicas(1, image, "1", command=list(command), **container)["template"]
    template["spec"].update(restartPolicy="Never", schedulingGates=[{"name": "rankwise.io/gang"}])
    return template


def placed(space):
    return [pod for pod in space.list("pods") if not pod["spec"].get("schedulingGates")]


def test_a_batch_job_waits_as_a_gang_and_is_pinned(cluster, space, images, widgets):
    first, second = cluster.nodes()[:2]
    widgets({first: 1})
    template = gated(images.mpi(), "sleep", "999")
    template["spec"]["containers"][0]["resources"]["limits"] = {"example.com/widget": "1"}
    spec = {"parallelism": 2, "template": template}
    space.create({"kind": "Job", "metadata": {"name": "pair"}, "spec": spec})
    name = until(lambda: space.list("pods"))[0]["metadata"]["name"]
    assert "needs 2 workers" in until(lambda: events(space, name).get("Waiting"))
    assert not placed(space)

    widgets({second: 1})
    until(lambda: [pod["status"]["phase"] for pod in placed(space)] == ["Running"] * 2)
    for pod in placed(space):
        name = pod["metadata"]["name"]
        planned = until(lambda: events(space, name).get("Placed")).split("CPUs ")[1]
        until(lambda: allowed_cpus(space, name) == planned)


def test_every_wave_of_a_batch_job_gets_seats(space, images):
    spec = {"parallelism": 2, "completions": 3, "template": gated(images.mpi(), "true")}
    space.create({"kind": "Job", "metadata": {"name": "waves"}, "spec": spec})
    until(lambda: space.get("jobs", "waves")["status"].get("succeeded") == 3)


def test_bare_pods_wait_for_the_size_that_they_state(space, images):
    metadata = {
        "labels": {"rankwise.io/gang": "duo"},
        "annotations": {"rankwise.io/gang-size": "2"},
    }
    pod = {"kind": "Pod", **gated(images.mpi(), "true")}
    space.create({**pod, "metadata": {"name": "one", **metadata}})
    until(lambda: events(space, "one").get("WaitingForPods"))
    assert not placed(space)
    space.create({**pod, "metadata": {"name": "two", **metadata}})
    until(lambda: [pod["status"]["phase"] for pod in placed(space)] == ["Succeeded"] * 2)


def test_the_pods_of_another_mpijob_controller(space, images):
    """The test plays mpi-operator, which makes the launcher's pod last."""
    job = mpijob("theirs", images.mpi(), runPolicy={"managedBy": "example.com/other"})
    roles = job["spec"]["mpiReplicaSpecs"]
    for role in roles.values():
        role["template"] = gated(images.mpi(), "sleep", "999")
    space.create(job)
    for name, role in (("w0", "Worker"), ("w1", "Worker"), ("l", "Launcher")):
        labels = {f"{LABEL}job-name": "theirs", f"{LABEL}job-role": role.lower()}
        metadata = {"name": name, "labels": labels}
        space.create({"kind": "Pod", "metadata": metadata, **roles[role]["template"]})
        if name == "w1":
            until(lambda: len(placed(space)) == 2)
    until(lambda: [pod["status"]["phase"] for pod in placed(space)] == ["Running"] * 3)
    until(lambda: allowed_cpus(space, "w0").isdigit())

    # Its workers live on, but no longer have cores of their own.
    done = {"status": {"conditions": [{"type": "Succeeded", "status": "True"}]}}
    space.patch("mpijobs", "theirs/status", done)
    until(lambda: not allowed_cpus(space, "w0").isdigit())
