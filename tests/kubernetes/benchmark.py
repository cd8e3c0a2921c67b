"""rankwise on the Kubernetes test bed, beside what one gets without it."""

import argparse
import json
import os
import re
import signal
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from support.cluster import Cluster, until
from support.handmade import HandmadeJob
from support.mpijobs import HOLD, await_condition, await_reason, await_reports, mpijob, pods_of
from support.paths import BIN
from support.release import Images, Release

CORES = 2
WORKERS = "training.kubeflow.org/job-role%3Dworker"


def clear(space):
    """Until the coordinator has seen a job go, it makes the job's deleted pods again."""

    def is_empty():
        for kind in ("mpijobs", "jobs", "pods"):
            space.delete(kind)
        jobs = json.loads(space.cluster.run("kubectl-rankwise", "jobs", "--json").stdout)
        return not jobs and not space.list("pods")

    until(is_empty, "the pods to go")


def seconds_to_init(space, name, begin):
    began = time.time()
    begin()
    seconds = max(report["time"] for report in await_reports(space, name)) - began
    clear(space)
    return seconds


def start(space, images, options):
    """Seconds from the first request until both ranks are through MPI_Init"""
    image = images.mpi()
    times = {"by hand, launcher after workers": [], "by hand, all at once": [], "MPIJob": []}
    for turn in range(options.rounds):
        names = [f"{letter}{turn}" for letter in "abc"]
        ways = [
            HandmadeJob(space, names[0], image).start_in_turn,
            HandmadeJob(space, names[1], image).start_at_once,
            lambda: space.create(mpijob(names[2], image)),
        ]
        for found, name, way in zip(times.values(), names, ways):
            found.append(seconds_to_init(space, name, way))
    for label, found in times.items():
        print(
            f"  {label:32} {statistics.median(found):5.2f}   ({min(found):.2f} to {max(found):.2f})"
        )
    *by_hand, ours = map(statistics.median, times.values())
    print(f"  {'MPIJob over the faster by hand':32} {ours / min(by_hand):5.2f}   (target 1.25)")


def count(space, kind, selector=None):
    query = f"?labelSelector={selector}" if selector else "?limit=1"
    page = space.cluster.api("GET", space.path(kind) + query)
    return len(page["items"]) + page["metadata"].get("remainingItemCount", 0)


def seconds_to_create(space, pods, begin):
    began = time.monotonic()
    begin()
    until(lambda: count(space, "pods") >= pods, f"{pods} pods")
    return time.monotonic() - began


def burst(space, images, options, workers=256):
    """Seconds until all pods of a job with 256 workers exist"""
    ours, bare = [], []
    for turn in range(options.rounds):
        job = mpijob(f"wide{turn}", images.mpi(), workers=workers, cpu="1m")
        for replicas in job["spec"]["mpiReplicaSpecs"].values():
            # So that no kubelet starts them on the two cores that the API server has.
            replicas["template"]["spec"]["schedulerName"] = "nobody"
        ours.append(seconds_to_create(space, workers + 1, lambda: space.create(job)))
        spec = space.get("pods", f"wide{turn}-worker-0")["spec"]
        clear(space)
        pods = [
            {"kind": "Pod", "metadata": {"name": f"p{i}"}, "spec": spec} for i in range(workers)
        ]
        with ThreadPoolExecutor(16) as pool:
            bare.append(
                seconds_to_create(space, workers, lambda: list(pool.map(space.create, pods)))
            )
        clear(space)
    print(f"  {'the same pods, on 16 connections':32} {statistics.median(bare):5.2f}")
    print(f"  {'MPIJob':32} {statistics.median(ours):5.2f}   (target 2)")


def find_process(program, mark):
    """In /proc, the one of that name whose arguments or cgroup have the mark."""
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            known = (process / "cmdline").read_text() + (process / "cgroup").read_text()
            if known.split("\0")[0].endswith(program) and mark in known.replace("_", "-"):
                return process
    raise LookupError(program)


def find_servers(cluster, options):
    """The API server and the coordinator."""
    pods = cluster.api("GET", "/api/v1/pods")["items"]
    own = next(pod for pod in pods if "coordinator" in pod["metadata"]["name"])
    marks = {"kube-apiserver": options.state, "rankwise-coordinator": own["metadata"]["uid"]}
    return [find_process(*mark) for mark in marks.items()]


def cpu_seconds(process):
    fields = (process / "stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def kilobytes(process):
    return int((process / "status").read_text().split("RssAnon:")[1].split()[0]) * 1.024


def bare_copy(made):
    """An object as a script would make it, under a name of its own."""
    copy = {key: made[key] for key in ("apiVersion", "kind", "spec", "data") if key in made}
    copy["metadata"] = {"name": f"bare-{made['metadata']['name']}"}
    if made["kind"] == "Job":
        copy["spec"] = {"template": {"spec": made["spec"]["template"]["spec"]}}
    if made["kind"] == "MPIJob":
        copy["spec"].setdefault("runPolicy", {})["managedBy"] = "kueue.x-k8s.io/multikueue"
    return copy


def many(space, images, options):
    """MPIJobs applied at once, until each has its worker, launcher Job and other objects"""
    servers = find_servers(space.cluster, options)

    def measure(label, objects):
        before = list(map(cpu_seconds, servers))
        began, wanted = time.monotonic(), count(space, "jobs") + options.jobs
        with ThreadPoolExecutor(16) as pool:
            list(pool.map(space.create, objects))
        until(lambda: count(space, "jobs") >= wanted, "the launcher Jobs")
        until(lambda: count(space, "pods", WORKERS) >= options.jobs, "the workers")
        seconds = time.monotonic() - began
        spent = [f"{cpu_seconds(one) - old:.1f}" for one, old in zip(servers, before)]
        print(f"| {label} | {seconds:.1f} | {' | '.join(spent)} |")

    jobs = [mpijob(f"many{i}", images.mpi(), workers=1, cpu="1m") for i in range(options.jobs)]
    for job in jobs:
        for replicas in job["spec"]["mpiReplicaSpecs"].values():
            replicas["template"]["spec"]["schedulerName"] = "nobody"
    print(f"| {options.jobs} jobs | Seconds | API server, CPU s | Coordinator, CPU s |")
    print("|---|--:|--:|--:|")
    measure("As MPIJobs", jobs)
    parts = {"mpijobs": "", "services": "", "configmaps": "-config", "secrets": "-ssh"}
    parts.update(jobs="-launcher", pods="-worker-0")
    made = [
        space.get(kind, f"many{i}{end}") for i in range(len(jobs)) for kind, end in parts.items()
    ]
    measure("The same objects made directly, on 16 connections", map(bare_copy, made))


def queue(space, images, options):
    """MPIJobs on a full cluster, until each is in the queue and says why it waits"""
    servers, count = find_servers(space.cluster, options), 5 * options.jobs

    def measure(label, jobs, names):
        before, held = list(map(cpu_seconds, servers)), kilobytes(servers[1])
        began = time.monotonic()
        with ThreadPoolExecutor(16) as pool:
            list(pool.map(space.create, jobs))
        for name in reversed(names):
            until(lambda: space.get("mpijobs", name))
            await_reason(space, name, "Scheduled", "Waiting")
        seconds = time.monotonic() - began
        spent = [f"{cpu_seconds(one) - old:.1f}" for one, old in zip(servers, before)]
        time.sleep(15)  # for the allocator to give back what was freed
        each = (kilobytes(servers[1]) - held) / count
        print(f"| {label} | {seconds:.1f} | {' | '.join(spent)} | {each:.1f} |")

    def job(name, argument, **annotations):
        return mpijob(name, images.mpi(), ("probe", argument), annotations=annotations)

    space.create(mpijob("full", images.mpi(), ("probe", HOLD), workers=3))
    await_reports(space, "full")
    heads = "Seconds | API server, CPU s | Coordinator, CPU s | Its memory, kB a job"
    print(f"| {count} jobs | {heads} |\n|---|--:|--:|--:|--:|")
    for label, prefix in ("One by one", "one"), ("As many again", "two"):
        names = [f"{prefix}-{i}" for i in range(count)]
        measure(label, [job(name, name) for name in names], names)
    array = job("array", "{index}", array=f"1-{count}")
    measure("As an array", [array], [f"array-{i + 1}" for i in range(count)])


def run_shots(space, image, app, ranks, options):
    """Returns the seconds to finish, the share of core time spent in the program, and the sizes."""
    began = time.monotonic()
    names = [f"shot{shot}" for shot in range(1, options.shots + 1)]
    for shot, name in enumerate(names, 1):
        command = ["rankwise-seismic", f"--width={options.width}", f"--shots={options.shots}"]
        notes = {"ranks": ranks, "app": app, "batch": f"{app}-{ranks}"}
        job = mpijob(name, image, [*command, f"--only={shot}"], workers=1, annotations=notes)
        # The test bed's nodes share their cores, so only one of them is used.
        node = {"kubernetes.io/hostname": space.cluster.nodes()[0]}
        job["spec"]["mpiReplicaSpecs"]["Worker"]["template"]["spec"]["nodeSelector"] = node
        space.create(job)
    for name in names:
        await_condition(space, name, "Succeeded")
    seconds = time.monotonic() - began
    logs = [space.log(pods_of(space, name, "launcher")[0]["metadata"]["name"]) for name in names]
    runs = [re.search(r"after ([\d.]+) s on (\d+) rank", log).groups() for log in logs]
    clear(space)
    busy = sum(int(size) * float(spent) for spent, size in runs)
    return seconds, busy / (CORES * seconds), " ".join(size for _, size in runs)


def batch(space, images, options):
    """A batch of seismic shots on two cores"""
    image = images.mpi("openmpi4", BIN / "rankwise-seismic")
    print(f"  {'':32} {'seconds':>7} {'utilisation':>12}   sizes")
    for label, app, ranks in [
        ("fixed: the whole node", "known", str(CORES)),
        ("fixed: one core", "known", "1"),
        ("chosen, program never seen", "new", f"1..{CORES}"),
        ("chosen, after the fixed runs", "known", f"1..{CORES}"),
    ]:
        seconds, used, sizes = run_shots(space, image, app, ranks, options)
        print(f"  {label:32} {seconds:7.1f} {used:12.0%}   {sizes}")


def main():
    parts = {part.__name__: part for part in (start, burst, batch, many, queue)}
    parser = argparse.ArgumentParser("tools/bench/kubernetes", description=__doc__)
    parser.add_argument("part", nargs="?", choices=parts, help="default: all")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--jobs", type=int, default=200)
    parser.add_argument("--shots", type=int, default=5)
    parser.add_argument("--width", type=int, default=1000)
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the test bed is stopped
    settings = {"TESTBED_KUBELET_CONFIG": "maxPods: 250"}
    with tempfile.TemporaryDirectory() as state, Cluster(
        TESTBED_STATE=f"{state}/bed", **settings
    ) as cluster:
        options.state = state.replace("_", "-")
        images = Images(cluster)
        Release(cluster, images).install()
        for part in [parts[options.part]] if options.part else parts.values():
            print(part.__doc__)
            space = cluster.namespace()
            part(space, images, options)
            space.remove()


if __name__ == "__main__":
    main()
