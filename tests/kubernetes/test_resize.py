"""MPIJobs that grow and shrink, on two nodes."""

import json
import os
import re
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
from support.cluster import until
from support.jobs import cpu_set
from support.mpijobs import allowed_cpus, await_condition, events, mpijob, pods_of, template
from support.paths import BIN
from support.pinning import planned_cpus

pytestmark = pytest.mark.usefixtures("release")

SEISMIC = ["rankwise-seismic", "--width", "128", "--shots", "40", "--output"]

# Rank 0 accepts while "accept" exists, and tells the others by removing "running".
SAVER = """
cd /work
[ "$OMPI_COMM_WORLD_RANK" = 0 ] && echo "$OMPI_COMM_WORLD_SIZE ${RANKWISE_RESIZED:-0}" >>starts
until [ -e gate ] || [ -e "saved-$OMPI_COMM_WORLD_SIZE" ]; do
    [ -e accept ] && mv "$RANKWISE_RESIZE/offer" "$RANKWISE_RESIZE/accepted" 2>/dev/null &&
        touch "saved-$OMPI_COMM_WORLD_SIZE"
    sleep 0.1
done
"""


class Job:
    """Of 2 to 4 ranks, with `folder` at /work. It is held at its size."""

    def __init__(self, space, folder, image, command, **annotations):
        self.space = space
        annotations = {"ranks": "2..4", **annotations}
        job = mpijob("job", image, command, annotations=annotations)
        template(job)["volumes"] = [{"name": "work", "hostPath": {"path": str(folder)}}]
        template(job)["containers"][0]["volumeMounts"] = [{"name": "work", "mountPath": "/work"}]
        space.create(job)
        await_condition(space, "job", "Running")
        self("hold")
        until(lambda: all(resize["end_time"] for resize in self.show()["resizes"]))

    def words(self, command, *arguments):
        return ["kubectl-rankwise", command, "-n", self.space.name, "job", *map(str, arguments)]

    def __call__(self, *arguments, **options):
        return self.space.cluster.run(*self.words(*arguments), **options)

    def start(self, *arguments):
        return self.space.cluster.start(*self.words(*arguments))

    def show(self):
        return json.loads(self("show", "--json").stdout)

    def workers(self):
        return pods_of(self.space, "job", "worker")


class Ranks:
    """The seismic example's processes, which the test bed leaves in sight. They are kept stopped
    between resizes, so that they neither finish early nor starve the cluster."""

    def __init__(self, output):
        self.output = output
        self.pids = []

    def find(self):
        found = {}
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                words = (process / "cmdline").read_text(errors="replace").split("\0")
                if words[0].endswith(SEISMIC[0]) and self.output in words:
                    environment = (process / "environ").read_text()
                    rank = re.search(r"OMPI_COMM_WORLD_RANK=(\d+)", environment)
                    found[int(process.name)] = int(rank[1]) if rank else -1
        return [pid for pid in sorted(found, key=found.get) if pid not in self.pids]

    def stop_next(self, count):
        self.pids = until(lambda: len(pids := self.find()) == count and pids, f"{count} ranks")
        self.send(signal.SIGSTOP)

    def send(self, number):
        for pid in self.pids:
            os.kill(pid, number)


def hand_over(job, ranks, count, meanwhile=lambda: None):
    def steward_says(state):
        return job.space.log("job-worker-0").count(f" {state}, ") > before.count(f" {state}, ")

    before = job.space.log("job-worker-0")
    with job.start("resize", count):
        offer = until(lambda: steward_says("open") and job.space.log("job-worker-0"), "the offer")
        meanwhile()
        ranks.send(signal.SIGCONT)
        moved = re.findall(r"offer \d+", offer)[-1] + " moved"
        until(lambda: moved in job.space.log("job-worker-0"), "the move")
        ranks.stop_next(count)


def assert_pods_follow(job, ranks):
    def plans():
        by_pod = {pod["metadata"]["name"]: planned_cpus(pod) for pod in job.workers()}
        return sum(map(len, by_pod.values())) == len(ranks.pids) and by_pod

    for name, planned in until(plans, "the new plans").items():
        assert planned == {rank: os.sched_getaffinity(ranks.pids[rank]) for rank in planned}
        cpus = set().union(*planned.values())
        container = job.space.get("pods", name)["spec"]["containers"][0]
        assert container["resources"]["requests"]["cpu"] == str(len(cpus))
        until(lambda: cpu_set(allowed_cpus(job.space, name)) == cpus, f"the cpuset of {name}")


def test_seismic_gives_the_same_image_when_resized_in_memory(space, images, release, tmp_path):
    image = images.mpi("openmpi4", BIN / SEISMIC[0])
    ranks = Ranks(f"/work/{space.name}.pgm")
    options = {"resizable": "memory", "resize-deadline": "10m", "ranks": "3..4"}
    job = Job(space, tmp_path, image, [*SEISMIC, ranks.output], **options)
    ranks.stop_next(job.show()["ranks"])
    pods = {pod["metadata"]["uid"]: pod["spec"]["nodeName"] for pod in job.workers()}
    assert len(set(pods.values())) == 2

    for count in (3, 4, 3)[len(ranks.pids) == 3 :]:
        hand_over(job, ranks, count)
        assert_pods_follow(job, ranks)
    hand_over(job, ranks, 4, lambda: release.restart("coordinator"))  # and its database
    assert_pods_follow(job, ranks)
    assert {pod["metadata"]["uid"] for pod in job.workers()} == set(pods)

    subprocess.run([BIN / SEISMIC[0], *SEISMIC[1:], tmp_path / "plain.pgm"], check=True)
    ranks.send(signal.SIGCONT)
    await_condition(space, "job", "Succeeded")
    assert (tmp_path / f"{space.name}.pgm").read_bytes() == (tmp_path / "plain.pgm").read_bytes()
    assert "Resized" in events(space, "job")


def test_a_job_is_started_again_at_another_size(space, images, tmp_path):
    options = {"resizable": "restart", "resize-deadline": "3s"}
    job = Job(space, tmp_path, images.mpi(), ["sh", "-c", SAVER], **options)
    starts = tmp_path / "starts"
    until(starts.exists)
    first = job.show()["ranks"]
    second, third = {2, 3, 4} - {first}
    assert "did not answer" in job("resize", second, status=1).stderr

    (tmp_path / "accept").touch()
    for ranks in (second, third):
        job("resize", ranks)
        until(lambda: starts.read_text().endswith(f"{ranks} 1\n"), f"a start on {ranks} ranks")
        assert sum(len(planned_cpus(pod)) for pod in job.workers()) == ranks
    (tmp_path / "gate").touch()
    await_condition(space, "job", "Succeeded")
    assert starts.read_text() == f"{first} 0\n{second} 1\n{third} 1\n"
