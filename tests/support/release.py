"""Images for a cluster, and rankwise installed on it."""

import hashlib
import json
import os
import tempfile
from pathlib import Path

from support.cluster import TESTBED, Namespace, run, until
from support.paths import BIN, BUILD, ROOT

CHART = ROOT / "deploy/helm/rankwise"
BUILD_MPI_IMAGE = TESTBED.with_name("build-mpi-image")


def digest(paths):
    total = hashlib.sha1()
    for path in paths:
        total.update(Path(path).read_bytes())
    return total.hexdigest()[:12]


class Images:
    """Each is tagged by what goes into it, and built and loaded when it is first asked for."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.loaded = set()

    def provide(self, repository, inputs, build):
        name = f"testbed.local/{repository}:{digest([ROOT / 'deploy/image.sh', *inputs])}"
        if name not in self.loaded and not self.cluster.has_image(name):
            with tempfile.NamedTemporaryFile(suffix=".tar") as archive:
                build(name, archive.name)
                self.cluster.load_image(archive.name)
        self.loaded.add(name)
        return name

    def rankwise(self):
        env = {**os.environ, "RANKWISE_BUILD": str(BUILD)}
        return self.provide(
            "rankwise",
            [ROOT / "deploy/make-root", *sorted(BIN.iterdir())],
            lambda name, archive: run(ROOT / "deploy/build-image", name, archive, env=env),
        )

    def mpi(self, kind="openmpi4", *programs):
        """`kind` is openmpi4, openmpi5 or mpich. Has `probe`, a shell, sshd and these programs."""
        return self.provide(
            kind,
            [BUILD_MPI_IMAGE, ROOT / "tests/programs/pod_probe.c", *programs],
            lambda name, archive: run(BUILD_MPI_IMAGE, kind, name, archive, *programs),
        )


def is_ready(pod):
    conditions = {c["type"]: c["status"] for c in pod["status"].get("conditions", ())}
    return conditions.get("Ready") == "True" and "deletionTimestamp" not in pod["metadata"]


class Release(Namespace):
    """The chart, and the namespace that it is installed in."""

    def __init__(self, cluster, images):
        super().__init__(cluster, "rankwise")
        self.image = images.rankwise()
        self.values = None

    def helm(self, *arguments, **options):
        return self.cluster.run("helm", "--namespace", self.name, *arguments, **options)

    def install(self, values=None):
        """Installs, or upgrades to these values alone, and waits until every pod is ready."""
        repository, tag = self.image.split(":")
        base = {"image": {"repository": repository, "tag": tag}, "persistence": {"enabled": False}}
        command = ["upgrade", "--install", "--create-namespace", "rankwise", CHART, "--values", "-"]
        self.values = None
        self.helm(*command, input=json.dumps({**base, **(values or {})}))
        self.await_ready()
        self.values = values or {}

    def uninstall(self):
        self.values = None
        self.helm("uninstall", "rankwise", "--ignore-not-found")
        until(lambda: not self.list("pods"), "rankwise's pods to go")

    def pods(self, component):
        """Those of the "coordinator" or the "agent"."""
        return self.list("pods", labels=f"app.kubernetes.io/component={component}")

    def is_settled(self, kind, component, count):
        owner = self.get(kind, f"rankwise-{component}")
        status, pods = owner["status"], self.pods(component)
        updated = status.get("updatedReplicas") or status.get("updatedNumberScheduled") or 0
        return (
            status.get("observedGeneration") == owner["metadata"]["generation"]
            and len(pods) == updated == status.get(count, 0)
            and all(map(is_ready, pods))
        )

    def await_ready(self):
        until(
            lambda: self.pods("coordinator")
            and self.is_settled("deployments", "coordinator", "replicas")
            and self.is_settled("daemonsets", "agent", "desiredNumberScheduled"),
            "rankwise's pods to be ready",
        )

    def restart(self, component, node=None):
        """Deletes its pods, or the one on a node, and waits for those that replace them."""
        old = [pod for pod in self.pods(component) if node in (None, pod["spec"]["nodeName"])]
        for pod in old:
            self.delete("pods", pod["metadata"]["name"])
        wanted = self.cluster.nodes() if component == "agent" else ()
        until(lambda: not any(self.get("pods", pod["metadata"]["name"]) for pod in old))
        until(lambda: len(self.pods(component)) >= len(wanted))
        self.await_ready()

    def authority(self):
        return self.get("configmaps", "rankwise-endpoint")["data"]["ca.crt"]

    def address(self):
        return self.pods("coordinator")[0]["status"]["podIP"]

    def rest(self, method, path, token=None):
        """Calls the REST API and verifies its certificate, as a program in the cluster would."""
        options = ["--silent", "--show-error", "--noproxy", "*", "--request", method]
        options += ["--cacert", "/dev/stdin", "--connect-to", f"::{self.address()}:8443"]
        options += ["--header", f"Authorization: Bearer {token}"] if token else []
        options += ["--data", '{"packed": ""}' if "packed/" in path else "{}"] * (method == "POST")
        url = f"https://rankwise.{self.name}.svc/v1/{path}"
        return json.loads(self.cluster.run("curl", *options, url, input=self.authority()).stdout)

    def logs(self):
        command = ["logs", "--selector", "app.kubernetes.io/name=rankwise", "--prefix"]
        return self.kubectl(*command, "--tail=60", "--ignore-errors", status=None).stdout
