"""Where ranks really run, with each MPI, in images that hold nothing of ours."""

import platform

import pytest
from support.cluster import until
from support.jobs import cpu_set
from support.mpijobs import await_condition, await_reports, mpijob, pods_of
from support.pinning import assert_bound, container_of, planned_cpus

pytestmark = pytest.mark.usefixtures("release")

ALONE_ON_ITS_NODE = {
    "podAntiAffinity": {
        "requiredDuringSchedulingIgnoredDuringExecution": [
            {
                "topologyKey": "kubernetes.io/hostname",
                "labelSelector": {"matchLabels": {"training.kubeflow.org/job-role": "worker"}},
            }
        ]
    }
}


def spread(job):
    job["spec"]["mpiReplicaSpecs"]["Worker"]["template"]["spec"]["affinity"] = ALONE_ON_ITS_NODE
    return job


def without_dns(job):
    for replicas in job["spec"]["mpiReplicaSpecs"].values():
        replicas["template"]["spec"].update(
            dnsPolicy="None", dnsConfig={"nameservers": ["127.0.0.1"]}
        )
    return job


def run_bound(space, job, ranks):
    space.create(job)
    reports = await_reports(space, "job")
    assert len(reports) == ranks
    assert_bound(space, reports)
    await_condition(space, "job", "Succeeded")
    return reports


@pytest.mark.parametrize(
    "mpi, implementation",
    [("openmpi4", "OpenMPI"), ("openmpi5", "OpenMPI"), ("mpich", "MPICH"), ("intel", "Intel")],
)
def test_ranks_on_two_nodes_report_the_planned_cores(space, images, mpi, implementation):
    if mpi == "intel" and platform.machine() != "x86_64":
        pytest.skip("Intel MPI is for x86-64")
    job = mpijob("job", images.mpi(mpi), mpiImplementation=implementation)
    reports = run_bound(space, without_dns(spread(job)), 2)
    assert len({space.get("pods", report["host"])["spec"]["nodeName"] for report in reports}) == 2
    assert [report["threads"] for report in reports] == ["1", "1"]


@pytest.mark.parametrize("mpi", ["openmpi4", "openmpi5", "mpich"])
def test_a_users_own_binding_works_in_pods_with_different_cpus(space, images, mpi):
    job = mpijob("job", images.mpi(mpi), ["--bind-to", "core", "probe"], workers=3)
    assert len({tuple(report["cpus"]) for report in run_bound(space, job, 3)}) > 1


def test_plain_mpirun_gets_the_chosen_size(space, images):
    space.create(mpijob("job", images.mpi(), annotations={"ranks": "2..64"}))
    reports = await_reports(space, "job")
    assert len(reports) == sum(len(planned_cpus(pod)) for pod in pods_of(space, "job", "worker"))
    assert_bound(space, reports)


def test_a_launcher_that_is_a_worker_is_bound_too(space, images):
    command = ["--bind-to", "core", "probe"]
    job = mpijob("job", images.mpi(), command, workers=1, runLauncherAsWorker=True)
    container_of(job, "Launcher")["resources"] = {"requests": {"cpu": "1"}}
    space.create(job)
    first = await_reports(space, "job")[0]
    assert first["host"] == "job-launcher"
    assert set(first["cpus"]) == planned_cpus(pods_of(space, "job", "launcher")[0])[0]


def test_restricted_pods_with_an_entry_point_of_their_own(cluster, images):
    space = cluster.namespace({"pod-security.kubernetes.io/enforce": "restricted"})
    job = mpijob("job", images.mpi(), sshAuthMountPath="/home/mpiuser/.ssh")
    for role in ("Launcher", "Worker"):
        container_of(job, role)["securityContext"] = {
            "runAsUser": 1000,
            "runAsNonRoot": True,
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]},
            "seccompProfile": {"type": "RuntimeDefault"},
        }
    container_of(job, "Launcher")["args"] = container_of(job, "Launcher").pop("command")
    container_of(job, "Worker")["args"] = "/usr/sbin/sshd -De -f /home/mpiuser/.sshd_config".split()
    try:
        run_bound(space, job, 2)
    finally:
        space.remove()


def test_a_sidecar_stays_off_the_ranks_cores(space, images):
    job = mpijob("job", images.mpi(), ["probe", "/tmp/go"], workers=1)
    sidecar = {"name": "sidecar", "image": images.mpi(), "command": ["sleep", "inf"]}
    job["spec"]["mpiReplicaSpecs"]["Worker"]["template"]["spec"]["containers"].append(sidecar)
    space.create(job)
    (report,) = await_reports(space, "job")
    assert_bound(space, [report])
    status = space.kubectl("exec", report["host"], "-c", "sidecar", "--", "cat", "/proc/1/status")
    cpus = cpu_set(status.stdout.split("Cpus_allowed_list:")[1].split()[0])
    assert cpus.isdisjoint(report["cpus"])


def test_the_deadline_names_the_worker_that_does_not_answer(space, images):
    job = mpijob("job", images.mpi(), annotations={"start-timeout": "3s"})
    script = "[ $(hostname) = job-worker-1 ] && exec sleep inf; exec /usr/sbin/sshd -De"
    container_of(job, "Worker")["command"] = ["sh", "-c", script]
    job["spec"]["mpiReplicaSpecs"]["Launcher"]["restartPolicy"] = "Never"
    space.create(job)

    def last_words():
        pods = pods_of(space, "job", "launcher")
        statuses = [each for pod in pods for each in pod["status"].get("containerStatuses", ())]
        return "".join(each["state"].get("terminated", {}).get("message", "") for each in statuses)

    assert f"worker job-worker-1.job.{space.name}.svc was not ready within 3 s" in until(last_words)
