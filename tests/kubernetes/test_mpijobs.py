"""MPIJobs that run: their objects, sizes, run policies and ends."""

import base64
import re
import subprocess

import pytest
import yaml
from support.cluster import until
from support.mpijobs import (
    HOLD,
    LABEL,
    await_condition,
    await_reason,
    await_reports,
    condition,
    events,
    let_go,
    mpijob,
    pods_of,
    quick_job,
    template,
)
from support.paths import shared_data

pytestmark = pytest.mark.usefixtures("release")


def live(space, name):
    pods = space.list("pods", labels=f"{LABEL}job-name={name}")
    return [pod for pod in pods if pod["status"]["phase"] not in ("Succeeded", "Failed")]


def test_a_fixed_job_runs_on_the_cores_that_describe_shows(space, images):
    space.create(mpijob("pi", images.mpi(), ("probe", HOLD)))
    reports = await_reports(space, "pi")
    await_condition(space, "pi", "Running")
    shown = space.kubectl("describe", "mpijob", "pi").stdout

    assert "2 ranks, a fixed size" in shown
    for report, pod in zip(reports, pods_of(space, "pi", "worker"), strict=True):
        assert report["host"] == pod["metadata"]["name"]
        (cpu,) = report["cpus"]
        assert f"rank {report['rank']} on {pod['spec']['nodeName']}, CPUs {cpu}" in shown
        marks = pod["metadata"]["annotations"]
        assert marks["cluster-autoscaler.kubernetes.io/safe-to-evict"] == "false"
    counts = space.get("mpijobs", "pi")["status"]["replicaStatuses"]
    assert counts == {"Launcher": {"active": 1}, "Worker": {"active": 2}}
    assert int(space.exec("pi-worker-0", "df", "/dev/shm").split()[-5]) == 1 << 20

    let_go(space, "pi")
    await_condition(space, "pi", "Succeeded")
    status = space.get("mpijobs", "pi")["status"]
    assert [(c["type"], c["status"], c["reason"]) for c in status["conditions"]] == [
        ("Created", "True", "MPIJobCreated"),
        ("Scheduled", "True", "Placed"),
        ("Running", "False", "MPIJobRunning"),
        ("Succeeded", "True", "MPIJobSucceeded"),
    ]
    assert status["startTime"] <= status["completionTime"]
    # The default policy keeps the pods, but not their requests.
    until(lambda: not live(space, "pi"))
    assert len(pods_of(space, "pi", "worker")) == 2
    until(lambda: {"MPIJobCreated", "Placed", "MPIJobSucceeded"} <= events(space, "pi").keys())


def test_a_chosen_size_makes_uneven_workers(cluster, space, images, widgets):
    """With a device for each rank, and two of them on one node but one on the other."""
    first, second = cluster.nodes()[:2]
    widgets({first: 2, second: 1})
    job = mpijob("sized", images.mpi(), annotations={"ranks": "3..64"})
    template(job)["containers"][0]["resources"] = {
        "limits": {"example.com/widget": "1", "memory": "200Mi"}
    }
    space.create(job)
    reports = await_reports(space, "sized")

    limits = {
        pod["spec"]["nodeName"]: pod["spec"]["containers"][0]["resources"]["limits"]
        for pod in pods_of(space, "sized", "worker")
    }
    assert limits[first] == {"cpu": "2", "example.com/widget": "2", "memory": "400Mi"}
    assert limits[second] == {"cpu": "1", "example.com/widget": "1", "memory": "200Mi"}
    assert len({(report["host"], *report["cpus"]) for report in reports}) == len(reports) == 3
    assert "3 ranks of 3..64" in condition(space, "sized", "Scheduled")["message"]
    await_condition(space, "sized", "Succeeded")


@pytest.mark.parametrize("mpi", ["openmpi5", "mpich"])
def test_the_launcher_can_be_a_worker_of_a_chosen_size(cluster, space, images, widgets, mpi):
    widgets(dict.fromkeys(cluster.nodes()[:2], 1))
    job = mpijob("both", images.mpi(mpi), annotations={"ranks": "2..8"}, runLauncherAsWorker=True)
    template(job)["containers"][0]["resources"] = {"limits": {"example.com/widget": "1"}}
    space.create(job)
    assert [r["host"] for r in await_reports(space, "both")] == ["both-launcher", "both-worker-0"]
    for role, index in (("launcher", "0"), ("worker", "1")):
        assert (
            pods_of(space, "both", role)[0]["metadata"]["labels"][f"{LABEL}replica-index"] == index
        )


def test_workers_that_request_little_share_and_may_outnumber_the_cores(space, images):
    job = quick_job("many", images.mpi(), workers=5, cpu="10m", runPolicy={"cleanPodPolicy": "All"})
    job["spec"]["launcherCreationPolicy"] = "WaitForWorkersReady"
    space.create(job)
    await_condition(space, "many", "Succeeded")
    assert condition(space, "many", "Scheduled")["message"].count("shared CPUs") == 5
    until(lambda: not pods_of(space, "many", "worker"))
    assert pods_of(space, "many", "launcher")


def test_a_failing_launcher_fails_the_job(space, images):
    policy = {"backoffLimit": 0, "cleanPodPolicy": "Running"}
    job = quick_job(
        "bad", images.mpi(), "echo no input >/dev/termination-log; exit 7", runPolicy=policy
    )
    job["spec"]["mpiReplicaSpecs"]["Launcher"]["restartPolicy"] = "Never"
    space.create(job)
    failure = await_condition(space, "bad", "Failed")
    assert failure["reason"] == "BackoffLimitExceeded" and "no input" in failure["message"]
    until(lambda: not pods_of(space, "bad", "worker"))


def test_a_time_limit_ends_the_job_and_keeps_its_log(space, images):
    space.create(
        quick_job("slow", images.mpi(), "echo begun; sleep 999", annotations={"time": "1s"})
    )
    assert await_condition(space, "slow", "Failed")["reason"] == "DeadlineExceeded"
    until(lambda: not live(space, "slow"))
    until(lambda: space.get("jobs", "slow-launcher")["status"].get("failed"))
    (launcher,) = pods_of(space, "slow", "launcher")
    assert launcher["status"]["phase"] == "Failed"


def test_suspend_and_resume(space, images):
    def suspend(value):
        space.patch("mpijobs", "nap", {"spec": {"runPolicy": {"suspend": value}}})

    space.create(quick_job("nap", images.mpi(), "sleep 999", runPolicy={"suspend": True}))
    await_condition(space, "nap", "Suspended")
    assert until(lambda: space.get("jobs", "nap-launcher"))["spec"]["suspend"]
    assert not space.list("pods") and "startTime" not in space.get("mpijobs", "nap")["status"]

    suspend(False)
    await_condition(space, "nap", "Running")
    await_reason(space, "nap", "Suspended", "MPIJobResumed")
    suspend(True)
    await_reason(space, "nap", "Running", "MPIJobSuspended")
    until(lambda: not space.list("pods"))
    until(lambda: (space.get("jobs", "nap-launcher") or {}).get("spec", {}).get("suspend"))
    suspend(False)
    await_condition(space, "nap", "Running")


def test_an_array_runs_a_job_for_each_index(space, images):
    script = "test {index} = $RANKWISE_ARRAY_INDEX -a {index} != 2"
    job = quick_job("shots", images.mpi(), script, annotations={"array": "1-3%2"})
    job["spec"]["runPolicy"] = {"backoffLimit": 0}
    job["spec"]["mpiReplicaSpecs"]["Launcher"]["restartPolicy"] = "Never"
    del job["spec"]["mpiReplicaSpecs"]["Worker"]
    space.create(job)
    failure = await_condition(space, "shots", "Failed")
    assert failure["message"] == "Of 3 jobs, 2 succeeded and 1 failed: 2."
    assert not pods_of(space, "shots", "launcher")
    space.kubectl("annotate", "mpijob", "shots", "rankwise.io/delete-after=1s")
    until(lambda: not space.kubectl("get", "mpijobs,jobs,pods,services", "--output=name").stdout)


def test_published_manifests_make_the_documented_objects(space):
    """Their images are not here, so their pods never start."""
    jobs = {}
    for path in sorted(shared_data("mpijobs").glob("*.yaml")):
        jobs[path.stem] = job = yaml.safe_load(path.read_text())
        job["metadata"]["name"] = path.stem
        space.create(job)

    for name, job in jobs.items():
        await_condition(space, name, "Created")
        launcher = until(lambda: space.get("jobs", f"{name}-launcher"))
        service, config = space.get("services", name), space.get("configmaps", f"{name}-config")
        secret = space.get("secrets", f"{name}-ssh")
        for made in (launcher, service, config, secret):
            assert made["metadata"]["labels"]["app"] == name
            assert made["metadata"]["ownerReferences"][0]["name"] == name
        assert service["spec"]["clusterIP"] == "None"
        slots = ":1" if "mpiImplementation" in job["spec"] else " slots=1"
        hosts = re.sub(" binding=.*", "", config["data"]["hostfile"]).splitlines()
        assert hosts == [f"{name}-worker-{i}.{name}.{space.name}.svc{slots}" for i in (0, 1)]
        assert "ValidationError" not in events(space, name)

    private, public = (
        base64.b64decode(secret["data"][f"ssh-{p}key"]) for p in ("private", "public")
    )
    derived = subprocess.run(
        ["ssh-keygen", "-yf", "/dev/stdin"], input=private, capture_output=True
    )
    assert derived.stdout == public, derived.stderr
