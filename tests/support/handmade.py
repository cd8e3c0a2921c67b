"""An MPI job from bare pods, as one would make it with no controller. The benchmark's baseline."""

import tempfile
from pathlib import Path

from support.cluster import run, until
from support.mpijobs import LABEL, mpijob


class HandmadeJob:
    """Runs `probe` on two workers. Its keys and Service are made beforehand."""

    def __init__(self, space, name, image):
        self.space = space
        self.name = name
        self.replicas = mpijob(name, image)["spec"]["mpiReplicaSpecs"]
        self.workers = [f"{name}-worker-{index}" for index in range(2)]
        with tempfile.TemporaryDirectory() as folder:
            key = Path(folder) / "key"
            run("ssh-keygen", "-q", "-N", "", "-t", "ecdsa", "-b", "521", "-f", key)
            keys = {"id_rsa": key.read_text(), "authorized_keys": Path(f"{key}.pub").read_text()}
        space.create({"kind": "Secret", "metadata": {"name": name}, "stringData": keys})
        service = {"clusterIP": "None", "publishNotReadyAddresses": True}
        service["selector"] = {f"{LABEL}job-name": name}
        space.create({"kind": "Service", "metadata": {"name": name}, "spec": service})

    def make_pod(self, role, name, script):
        spec = self.replicas[role.title()]["template"]["spec"]
        container = {**spec["containers"][0], "command": ["sh", "-c", script]}
        container["volumeMounts"] = [{"name": "keys", "mountPath": "/root/.ssh"}]
        spec = {**spec, "hostname": name, "subdomain": self.name, "containers": [container]}
        spec["volumes"] = [
            {"name": "keys", "secret": {"secretName": self.name, "defaultMode": 0o600}}
        ]
        labels = {f"{LABEL}job-name": self.name, f"{LABEL}job-role": role}
        metadata = {"name": name, "labels": labels}
        self.space.create(
            {"kind": "Pod", "metadata": metadata, "spec": {**spec, "restartPolicy": "Never"}}
        )

    def make_workers(self):
        for name in self.workers:
            self.make_pod("worker", name, "exec /usr/sbin/sshd -De")

    def make_launcher(self, hosts):
        waits = "".join(f"until nc {host} 2222 -e true; do sleep 0.05; done\n" for host in hosts)
        options = "--bind-to none --mca orte_keep_fqdn_hostnames 1"
        script = f"{waits}exec mpirun {options} -host {','.join(hosts)} probe"
        self.make_pod("launcher", f"{self.name}-launcher", script)

    def start_in_turn(self):
        """The launcher is made once the workers have addresses."""
        self.make_workers()
        pods = self.workers
        self.make_launcher(
            [until(lambda: self.space.get("pods", p)["status"].get("podIP")) for p in pods]
        )

    def start_at_once(self):
        """The launcher finds the workers through DNS."""
        self.make_workers()
        self.make_launcher([f"{pod}.{self.name}" for pod in self.workers])
