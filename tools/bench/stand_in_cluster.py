"""Stands in for the Kubernetes API server, as far as load-coordinator needs one.

It lists nodes, keeps the coordinator's Secret and ConfigMap, and accepts a node's name as that
node's token. Nothing ever comes down a watch.
"""

import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

SPACE = "rankwise"
RACK = 40
# Threads and GiB, as in load/agents/machines.c.
KINDS = [(256, 512), (192, 384), (64, 256), (64, 128)]


def node(index: int) -> dict[str, Any]:
    name, rack = f"node-{index:04}", index // RACK
    threads, gigabytes = KINDS[rack % len(KINDS)]
    labels = {
        "kubernetes.io/hostname": name,
        "topology.kubernetes.io/zone": f"zone-{rack % 3}",
        "rankwise.io/switch": f"rack-{rack}",
    }
    status = {
        "capacity": {"cpu": str(threads), "memory": f"{gigabytes}Gi", "pods": "110"},
        "allocatable": {"cpu": str(threads - 1), "memory": f"{gigabytes - 8}Gi", "pods": "110"},
        "conditions": [{"type": "Ready", "status": "True"}],
    }
    return {"metadata": {"name": name, "uid": name, "labels": labels}, "spec": {}, "status": status}


def kept(kind: str, name: str) -> dict[str, Any]:
    return {"kind": kind, "metadata": {"namespace": SPACE, "name": name}, "data": {}}


class StandInCluster(ThreadingHTTPServer):
    request_queue_size = 4096

    def __init__(self, nodes: int, kubeconfig: Path) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.endpoint = kept("ConfigMap", "rankwise-endpoint")
        self.objects = {
            "nodes": [node(index) for index in range(nodes)],
            "secrets": [kept("Secret", "rankwise-authority")],
            "configmaps": [self.endpoint],
        }
        self.reviews = 0
        kubeconfig.write_text(
            "current-context: a\n"
            f"contexts: [{{name: a, context: {{cluster: b, user: c, namespace: {SPACE}}}}}]\n"
            f"clusters: [{{name: b, cluster: {{server: 'http://127.0.0.1:{self.server_port}'}}}}]\n"
            "users: [{name: c, user: {token: none}}]\n"
        )
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A coordinator that is killed hangs up."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1
    server: StandInCluster

    def log_message(self, format: str, *arguments: Any) -> None:
        pass

    def body(self) -> Any:
        return json.loads(self.rfile.read(int(self.headers["Content-Length"])))

    def reply(self, value: Any) -> None:
        text = json.dumps(value).encode()
        self.send_response_only(200)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)

    def do_GET(self) -> None:
        path, _, query = self.path.partition("?")
        if "watch=true" in query:
            self.wfile.write(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n")
            self.wfile.flush()
            self.rfile.read()
            return
        items = self.server.objects.get(path.split("/")[-1], [])
        self.reply({"metadata": {"resourceVersion": "1"}, "items": items})

    def do_PATCH(self) -> None:
        change = self.body()
        (stored,) = self.server.objects[self.path.split("?")[0].split("/")[-2]]
        stored["data"].update(change.get("data", {}))
        for key, text in change.get("stringData", {}).items():
            stored["data"][key] = base64.b64encode(text.encode()).decode()
        self.reply(stored)

    def do_POST(self) -> None:
        user = {
            "username": f"system:serviceaccount:{SPACE}:rankwise-agent",
            "extra": {"authentication.kubernetes.io/node-name": [self.body()["spec"]["token"]]},
        }
        self.server.reviews += 1
        self.reply({"status": {"authenticated": True, "audiences": ["rankwise"], "user": user}})
