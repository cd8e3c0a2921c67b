"""What was planned for an MPIJob's pods."""

from support.jobs import cpu_set


def container_of(job, role):
    """`role` is "Launcher" or "Worker"."""
    return job["spec"]["mpiReplicaSpecs"][role]["template"]["spec"]["containers"][0]


def planned_cpus(pod):
    """By rank."""
    lines = pod["metadata"]["annotations"]["rankwise.io/cores"].splitlines()
    return {int(rank): cpu_set(cpus) for rank, cpus, _ in map(str.split, lines)}


def assert_bound(space, reports):
    """Each rank of the probe found itself on its planned CPUs, and no two share one."""
    used = []
    for report in reports:
        pod = space.get("pods", report["host"])
        assert set(report["cpus"]) == planned_cpus(pod)[report["rank"]], report
        used += [(pod["spec"]["nodeName"], cpu) for cpu in report["cpus"]]
    assert len(used) == len(set(used))
