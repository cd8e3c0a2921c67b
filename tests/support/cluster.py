"""A Kubernetes cluster for tests and benchmarks: the test bed, or one that KUBECONFIG names."""

import http.client
import json
import os
import shlex
import socket
import subprocess
import tempfile
import time
import uuid
from pathlib import Path
from urllib.parse import urlencode

import pytest

from support.paths import BIN, ROOT
from support.programs import require_micromamba
from support.rankwise import PATIENCE

TESTBED = ROOT / "tests/kubernetes/testbed/testbed.sh"

# Any other kind is in the core group.
GROUPS = {
    "mpijobs": "kubeflow.org/v2beta1",
    "jobs": "batch/v1",
    "deployments": "apps/v1",
    "daemonsets": "apps/v1",
    "leases": "coordination.k8s.io/v1",
    "poddisruptionbudgets": "policy/v1",
    "roles": "rbac.authorization.k8s.io/v1",
    "rolebindings": "rbac.authorization.k8s.io/v1",
    "clusterroles": "rbac.authorization.k8s.io/v1",
    "clusterrolebindings": "rbac.authorization.k8s.io/v1",
    "customresourcedefinitions": "apiextensions.k8s.io/v1",
}


def run(*command, status=0, **options):
    """Runs a command to its end, which must have this status unless that is None."""
    if "input" not in options:
        options["stdin"] = subprocess.DEVNULL
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, **options)
    assert status in (None, done.returncode), f"{shlex.join(words)}:\n{done.stdout}{done.stderr}"
    return done


def until(probe, what="the condition"):
    """Returns the probe's first true result, asking at a pace that suits an API server."""
    deadline = time.monotonic() + PATIENCE
    while not (result := probe()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return result


class ApiError(Exception):
    def __init__(self, status, text):
        super().__init__(f"{status}: {text}")
        self.status = status


class Objects:
    """Objects by the plural of their kind, in one namespace or, without one, in the cluster."""

    def __init__(self, cluster, name):
        self.cluster = cluster
        self.name = name

    def path(self, kind, name=None):
        start = f"/apis/{GROUPS[kind]}" if kind in GROUPS else "/api/v1"
        parts = [start, self.name and f"namespaces/{self.name}", kind, name]
        return "/".join(filter(None, parts))

    def create(self, manifest):
        return self.cluster.api("POST", self.path(manifest["kind"].lower() + "s"), manifest)

    def get(self, kind, name):
        """None if there is no such object."""
        try:
            return self.cluster.api("GET", self.path(kind, name))
        except ApiError as error:
            if error.status != 404:
                raise

    def list(self, kind, labels="", fields=""):
        query = urlencode({"labelSelector": labels, "fieldSelector": fields})
        return self.cluster.api("GET", f"{self.path(kind)}?{query}")["items"]

    def patch(self, kind, name, change):
        return self.cluster.api("PATCH", self.path(kind, name), change)

    def delete(self, kind, name=None):
        """Without a name, deletes all of the kind."""
        return self.cluster.api("DELETE", self.path(kind, name) + "?propagationPolicy=Background")

    def kubectl(self, *arguments, **options):
        scope = ["--namespace", self.name] if self.name else []
        return self.cluster.run("kubectl", *scope, *arguments, **options)


class Namespace(Objects):
    def log(self, pod):
        return self.cluster.api("GET", self.path("pods", pod) + "/log")

    def exec(self, pod, *command, **options):
        return self.kubectl("exec", pod, "--", *command, **options).stdout

    def remove(self):
        """Jobs go first, since the namespace controller takes seconds to begin."""
        for kind in ("mpijobs", "jobs", "pods"):
            try:
                self.delete(kind)
            except ApiError as error:
                assert error.status == 404, error
        self.cluster.delete("namespaces", self.name)


class Cluster(Objects):
    """With both KUBECONFIG and RANKWISE_LOAD_IMAGE (a command that takes an image archive), that
    cluster. Otherwise this checkout's test bed, which is left running if it already was."""

    def __init__(self, **testbed_settings):
        super().__init__(self, None)
        require_micromamba()
        tools = run(TESTBED, "tools").stdout.strip()
        self.env = {**os.environ, **testbed_settings}
        self.env["PATH"] = f"{BIN}:{tools}:{self.env['PATH']}"
        self.is_testbed = not {"KUBECONFIG", "RANKWISE_LOAD_IMAGE"} <= self.env.keys()
        self.prefix = []
        self.ours = False
        if self.is_testbed:
            self.start_testbed()
        self.folder = tempfile.TemporaryDirectory(prefix="rankwise-")
        self.socket = Path(self.folder.name) / "api.sock"
        self.proxy = self.start("kubectl", "proxy", "--unix-socket", self.socket)
        assert self.proxy.stdout.readline(), "kubectl proxy did not start"

    def start_testbed(self):
        if os.geteuid() != 0 or not Path("/sys/fs/cgroup/cpuset").is_dir():
            pytest.skip("the test bed needs root and cgroup v1; docs/test-bed.md has another way")
        self.ours = self.testbed("is-up", status=None).returncode != 0
        self.testbed("up")
        self.env["KUBECONFIG"] = self.testbed("kubeconfig").stdout.strip()
        network = self.testbed("network").stdout.strip()
        self.prefix = ["nsenter", f"--net={network}"]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.proxy.terminate()
        self.proxy.communicate()
        self.folder.cleanup()
        if self.ours:
            self.testbed("down")

    def testbed(self, *arguments, **options):
        return run(TESTBED, *arguments, env=self.env, **options)

    def run(self, *command, env=None, **options):
        """Runs a command on the cluster's network, with its tools and our programs on the PATH."""
        env = {**self.env, **(env or {})}
        return run(*self.prefix, *command, env=env, timeout=5 * PATIENCE, **options)

    def start(self, *command, env=None, **options):
        words = [str(word) for word in (*self.prefix, *command)]
        env = {**self.env, **(env or {})}
        return subprocess.Popen(words, env=env, text=True, stdout=subprocess.PIPE, **options)

    def on_node(self, node, *command, **options):
        """Only the test bed can do this."""
        return self.testbed("node-exec", node, *command, **options).stdout

    def api(self, method, path, body=None):
        connection = http.client.HTTPConnection("localhost")
        with socket.socket(socket.AF_UNIX) as connection.sock:
            connection.sock.connect(str(self.socket))
            kind = "merge-patch+json" if method == "PATCH" else "json"
            headers = {"Content-Type": f"application/{kind}"}
            connection.request(method, path, body and json.dumps(body), headers)
            response = connection.getresponse()
            text = response.read().decode(errors="replace")
        if response.status >= 300:
            raise ApiError(response.status, text)
        return json.loads(text) if "json" in response.getheader("Content-Type", "") else text

    def nodes(self):
        return sorted(node["metadata"]["name"] for node in self.list("nodes"))

    def namespace(self, labels=None):
        """A new one, ready for pods."""
        space = Namespace(self, f"test-{uuid.uuid4().hex[:8]}")
        self.create({"kind": "Namespace", "metadata": {"name": space.name, "labels": labels}})
        until(lambda: space.get("serviceaccounts", "default"))
        until(lambda: space.get("configmaps", "kube-root-ca.crt"))
        return space

    def load_image(self, archive):
        if self.is_testbed:
            self.testbed("import-image", archive)
        else:
            run(*shlex.split(self.env["RANKWISE_LOAD_IMAGE"]), archive)

    def has_image(self, name):
        """Nodes report their images late, so this may miss a new one."""
        return all(
            any(name in (image["names"] or ()) for image in node["status"].get("images", ()))
            for node in self.list("nodes")
        )
