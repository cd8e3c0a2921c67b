"""An MPI job from bare pods, as one would make it with no controller."""

import tempfile
from pathlib import Path

from support.cluster import run, until
from support.mpijobs import LABEL, mpijob


def make_keys(space, name):
    with tempfile.TemporaryDirectory() as folder:
        key = Path(folder) / "key"
        run("ssh-keygen", "-q", "-N", "", "-t", "ecdsa", "-b", "521", "-f", key)
        data = {"id_rsa": key.read_text(), "authorized_keys": key.with_suffix(".pub").read_text()}
    space.create({"kind": "Secret", "metadata": {"name": name}, "stringData": data})


def make_pod(space, job, role, name, template, command):
    spec = {**template["spec"], "hostname": name, "subdomain": job, "restartPolicy": "Never"}
    spec["volumes"] = [{"name": "keys", "secret": {"secretName": job, "defaultMode": 0o600}}]
    mounts = [{"name": "keys", "mountPath": "/root/.ssh"}]
    spec["containers"] = [{**spec["containers"][0], "command": command, "volumeMounts": mounts}]
    labels = {f"{LABEL}job-name": job, f"{LABEL}job-role": role}
    space.create({"kind": "Pod", "metadata": {"name": name, "labels": labels}, "spec": spec})


def start_by_hand(space, name, image, workers):
    """Makes the workers, and once they have addresses the launcher, which runs `probe`."""
    templates = mpijob(name, image)["spec"]["mpiReplicaSpecs"]
    make_keys(space, name)
    service = {"clusterIP": "None", "selector": {f"{LABEL}job-name": name}}
    space.create({"kind": "Service", "metadata": {"name": name}, "spec": service})
    names = [f"{name}-worker-{index}" for index in range(workers)]
    for pod in names:
        make_pod(
            space, name, "worker", pod, templates["Worker"]["template"], ["/usr/sbin/sshd", "-De"]
        )
    hosts = [until(lambda: space.get("pods", pod)["status"].get("podIP")) for pod in names]
    options = "-iface eth0" if "/mpich:" in image else "--bind-to none"
    command = ["sh", "-c", f"exec mpirun {options} -host {','.join(hosts)} -n {workers} probe"]
    make_pod(
        space, name, "launcher", f"{name}-launcher", templates["Launcher"]["template"], command
    )
