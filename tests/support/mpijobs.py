"""MPIJobs that run the test images' probe."""

import json

from support.cluster import until

LABEL = "training.kubeflow.org/"
# `probe HOLD` keeps its cores until let_go().
HOLD = "/tmp/go"


def replicas(count, image, cpu, **container):
    resources = {"requests": {"cpu": cpu}} if cpu else {}
    container = {"name": "mpi", "image": image, "resources": resources, **container}
    spec = {"containers": [container], "terminationGracePeriodSeconds": 1}
    return {"replicas": count, "template": {"spec": spec}}


def mpijob(name, image, command=("probe",), workers=2, cpu="1", annotations=None, **spec):
    """Plain `mpirun COMMAND` as root. `annotations` lack their prefix: {"ranks": "1..4"}."""
    as_root = [{"name": f"OMPI_ALLOW_RUN_AS_ROOT{end}", "value": "1"} for end in ("", "_CONFIRM")]
    prefixed = {f"rankwise.io/{key}": value for key, value in (annotations or {}).items()}
    return {
        "apiVersion": "kubeflow.org/v2beta1",
        "kind": "MPIJob",
        "metadata": {"name": name, "annotations": prefixed},
        "spec": {
            "mpiImplementation": "MPICH" if "/mpich:" in image else "OpenMPI",
            "mpiReplicaSpecs": {
                "Launcher": replicas(1, image, None, command=["mpirun", *command], env=as_root),
                "Worker": replicas(workers, image, cpu),
            },
            **spec,
        },
    }


def condition(space, name, kind):
    """The job's condition of this type, if it is true."""
    conditions = space.get("mpijobs", name).get("status", {}).get("conditions", ())
    return next((c for c in conditions if c["type"] == kind and c["status"] == "True"), None)


def await_condition(space, name, kind):
    def reached():
        failure = kind != "Failed" and condition(space, name, "Failed")
        assert not failure, failure
        return condition(space, name, kind)

    return until(reached, f"{name} to be {kind}")


def pods_of(space, name, role):
    """`role` is "launcher" or "worker"."""
    return space.list("pods", labels=f"{LABEL}job-name={name},{LABEL}job-role={role}")


def await_reports(space, name):
    """What each rank of the probe said: its rank, size, host, cpus and time. In rank order."""

    def complete():
        for pod in pods_of(space, name, "launcher"):
            if pod["status"]["phase"] in ("Running", "Succeeded"):
                lines = space.log(pod["metadata"]["name"]).split("\n")[:-1]
                reports = [json.loads(line) for line in lines if line.startswith('{"rank"')]
                if reports and len(reports) == reports[0]["size"]:
                    return sorted(reports, key=lambda report: report["rank"])

    return until(complete, f"the ranks of {name} to report")


def let_go(space, name):
    """Ends a job that runs `probe HOLD`."""
    space.exec(await_reports(space, name)[0]["host"], "touch", HOLD)


def allowed_cpus(space, pod):
    """The CPUs that a new process in the pod may use, as the kernel lists them."""
    return space.exec(pod, "grep", "Cpus_allowed_list", "/proc/self/status").split()[1]


def template(job, role="Worker"):
    """The pod spec of a role, to be changed in place."""
    return job["spec"]["mpiReplicaSpecs"][role]["template"]["spec"]


def quick_job(name, image, script="true", workers=1, **options):
    """Its launcher runs a shell script in place of mpirun, once its workers answer."""
    job = mpijob(name, image, workers=workers, **options)
    template(job, "Launcher")["containers"][0]["command"] = ["sh", "-c", script]
    return job


def await_reason(space, name, kind, reason):
    """The job's condition of this type, true or not, once it has this reason."""

    def reached():
        conditions = space.get("mpijobs", name).get("status", {}).get("conditions", ())
        return next((c for c in conditions if (c["type"], c["reason"]) == (kind, reason)), None)

    return until(reached, f"{name} to have the reason {reason}")


def events(space, name):
    """The messages of an object's events, by reason."""
    listed = space.list("events", fields=f"involvedObject.name={name}")
    return {event["reason"]: event["message"] for event in listed}
