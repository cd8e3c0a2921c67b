"""What the agent does to a node's cgroups while a job runs, and afterwards."""

from pathlib import PurePosixPath

import pytest
from support.cluster import until
from support.jobs import cpu_set
from support.mpijobs import HOLD, allowed_cpus, await_condition, await_reports, events, let_go
from support.mpijobs import mpijob
from support.pinning import container_of

WORKER = "job-worker-0"
FAILS_ON_TERM = "trap 'exit 1' TERM; /usr/sbin/sshd -De & wait"


class Scene:
    """A job of one rank that holds its core, and a neighbour on each node that came before it."""

    def __init__(self, release, space, image):
        self.release, self.space, self.image = release, space, image
        for node in release.cluster.nodes():
            self.add_neighbour(f"on-{node}", node)
        job = mpijob("job", image, ["probe", HOLD], workers=1)
        container_of(job, "Worker")["resources"]["limits"] = {"cpu": "1"}
        container_of(job, "Worker")["command"] = ["sh", "-c", FAILS_ON_TERM]
        job["spec"]["mpiReplicaSpecs"]["Worker"]["restartPolicy"] = "OnFailure"
        space.create(job)
        self.cores = set(await_reports(space, "job")[0]["cpus"])
        self.node = space.get("pods", WORKER)["spec"]["nodeName"]
        self.neighbour = f"on-{self.node}"
        until(lambda: self.cpus(self.neighbour).isdisjoint(self.cores), "the neighbour to move")
        self.pool = self.cpus(self.neighbour)

    def add_neighbour(self, name, node):
        """It has the host's cgroups, for on_host."""
        container = {"name": "other", "image": self.image, "command": ["sleep", "inf"]}
        container["securityContext"] = {"privileged": True}
        container["volumeMounts"] = [{"name": "cgroups", "mountPath": "/cgroups"}]
        spec = {"nodeName": node, "containers": [container], "terminationGracePeriodSeconds": 0}
        spec["volumes"] = [{"name": "cgroups", "hostPath": {"path": "/sys/fs/cgroup"}}]
        self.space.create({"kind": "Pod", "metadata": {"name": name}, "spec": spec})

    def cpus(self, pod):
        until(lambda: "running" in self.container(pod).get("state", ()), f"{pod} to run")
        return cpu_set(allowed_cpus(self.space, pod))

    def container(self, pod):
        return self.space.get("pods", pod)["status"].get("containerStatuses", [{}])[0]

    def agent(self):
        (agent,) = [p for p in self.release.pods("agent") if p["spec"]["nodeName"] == self.node]
        return agent["metadata"]["name"]

    def on_host(self, script):
        return self.space.exec(self.neighbour, "sh", "-ec", script)

    def file(self, pod, *names):
        """The path of a file of a pod's container, by any of its names in v1 and v2."""
        identity = self.container(pod)["containerID"].split("//")[1]
        tests = " -o ".join(f"-path '*{identity}*/{name}'" for name in names)
        return PurePosixPath(self.on_host(f"find /cgroups {tests} || :").split()[0])

    def quotas(self):
        """Those of the worker's container and pod."""
        own = self.file(WORKER, "cpu.max", "cpu.cfs_quota_us")
        lines = self.on_host(f"cat {own} {own.parent.parent / own.name}").splitlines()
        return [int(line.split()[0].replace("max", "-1")) for line in lines]


@pytest.fixture
def scene(release, space, images):
    return Scene(release, space, images.mpi())


def test_neighbours_are_moved_and_given_their_cores_back(scene, space):
    assert scene.cpus(WORKER) == scene.cores
    assert scene.quotas() == [-1, -1]
    for node in set(space.cluster.nodes()) - {scene.node}:
        until(lambda: scene.cpus(f"on-{node}") == scene.pool | scene.cores, "an untouched node")
    scene.add_neighbour("late", scene.node)
    until(lambda: scene.cpus("late") == scene.pool, "the newcomer to be moved")

    let_go(space, "job")
    await_condition(space, "job", "Succeeded")
    for pod in (scene.neighbour, "late"):
        until(lambda: scene.cpus(pod) == scene.pool | scene.cores, f"{pod} to get its cores back")


def test_pins_outlast_drift_and_restarts(scene, space):
    everything = ",".join(map(str, scene.pool | scene.cores))
    # A forced deletion voids the agent's token, much as an uninstall does.
    rank = scene.file(WORKER, "cpuset.cpus")
    written = scene.on_host(f"stat -c %y {rank}")
    scene.release.kubectl("delete", "pod", scene.agent(), "--force", "--grace-period=0")
    until(lambda: len(scene.release.pods("agent")) == len(space.cluster.nodes()))
    scene.release.await_ready()
    assert (scene.cpus(WORKER), scene.cpus(scene.neighbour)) == (scene.cores, scene.pool)
    assert scene.on_host(f"stat -c %y {rank}") == written

    pod = rank.parent.parent / "cpuset.cpus"
    for path in (pod, scene.file(scene.neighbour, "cpuset.cpus")):
        scene.on_host(f"echo {everything} >{path}")
    until(lambda: cpu_set(scene.on_host(f"cat {pod}").strip()) == scene.cores, "the repair")
    until(lambda: scene.cpus(scene.neighbour) == scene.pool, "the neighbour's repair")
    until(lambda: "CpusetRepaired" in events(space, "job"), "an event")

    space.exec(WORKER, "kill", "1", status=None)
    until(lambda: scene.container(WORKER)["restartCount"], "the container to restart")
    assert scene.cpus(WORKER) == scene.cores
    until(lambda: scene.quotas() == [-1, -1], "the new container's quota to be lifted")


def test_a_job_in_the_shared_pool_binds_within_it(scene, space):
    job = mpijob("small", scene.image, ["--bind-to", "core", "probe"], workers=1, cpu="100m")
    selector = {"kubernetes.io/hostname": scene.node}
    job["spec"]["mpiReplicaSpecs"]["Worker"]["template"]["spec"]["nodeSelector"] = selector
    space.create(job)
    assert set(await_reports(space, "small")[0]["cpus"]) <= scene.pool
