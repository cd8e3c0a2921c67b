"""Clients that stall, hoard connections or never read hold up nobody, and cost bounded memory."""

import contextlib
import json
import resource
import select
import signal
import socket
import struct
from pathlib import Path

import grpc
import pytest

from support.agents import Agents
from support.ports import free_ports
from support.rankwise import PATIENCE, eventually

MIB = 1 << 20


class Crowd(contextlib.ExitStack):
    """Connections to the test's own coordinator."""

    def __init__(self, rankwise, status):
        super().__init__()
        self.rankwise = rankwise
        self.token = (rankwise.home / "token").read_text()
        self.ports = {
            kind: int(status[f"{kind}_address"].rsplit(":")[-1]) for kind in ("rest", "grpc")
        }

    def connect(self, kind, data=b""):
        local = kind.endswith(".sock")
        peer = self.enter_context(socket.socket(socket.AF_UNIX if local else socket.AF_INET))
        peer.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        peer.connect(str(self.rankwise.home / kind) if local else ("127.0.0.1", self.ports[kind]))
        peer.settimeout(PATIENCE)
        with contextlib.suppress(ConnectionError):
            peer.sendall(data)
        return peer

    def http(self, line, *headers):
        lines = [f"{line} HTTP/1.1", "Host: localhost", f"Authorization: Bearer {self.token}"]
        return "\r\n".join([*lines, *headers, "", ""]).encode()

    def peak_memory(self):
        status = Path(f"/proc/{self.rankwise.daemon('coordinator')}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) << 10


@pytest.fixture
def crowd(rankwise):
    """The coordinator starts with the usual 1024 descriptors, and the test has more."""
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    if limits[1] < 8192:
        pytest.skip("needs 8192 descriptors")
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, limits[1]))
    try:
        status = rankwise.json("up", "--metrics-port", metrics_port := free_ports(2))
        resource.setrlimit(resource.RLIMIT_NOFILE, (8192, limits[1]))
        with Crowd(rankwise, status) as crowd:
            crowd.ports["metrics"] = metrics_port
            yield crowd
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def is_closed(peer):
    poller = select.poll()
    poller.register(peer, select.POLLRDHUP)
    return bool(poller.poll(0))


def frame(message):
    return struct.pack("=I", message.ByteSize()) + message.SerializeToString()


@pytest.fixture
def assert_served(crowd, rankwise, rest, call_grpc, messages):
    def check():
        rankwise("run", "--launcher", "none", "true")
        assert rest("/v1/status")[1]["nodes_online"] == 1
        assert call_grpc("GetStatus", messages[0].Empty()).nodes_online == 1
        crowd.token, token = (rankwise.home / "metrics-token").read_text(), crowd.token
        assert b" 200 " in crowd.connect("metrics", crowd.http("GET /metrics")).recv(100)
        crowd.token = token

    return check


def test_idle_connections_give_way(crowd, assert_served):
    half_a_request = b"GET /v1/jobs HTTP/1.1\r\nHost: loc"
    rest = [crowd.connect("rest", half_a_request[: i % 40]) for i in range(2200)]
    metrics = [crowd.connect("metrics", half_a_request) for _ in range(200)]
    for kind, start in [("grpc", b"PRI * HT"), ("agent.sock", b"PRI * HT"), ("admin.sock", b"\5")]:
        for i in range(400):
            crowd.connect(kind, start if i % 2 else b"")
    assert_served()
    assert is_closed(rest[0]) and is_closed(metrics[0]) and not is_closed(rest[-1])


def test_waiting_calls_give_way(crowd, rankwise, assert_served):
    job = rankwise.submit("--launcher", "none", "sleep", "999")
    first = crowd.connect("rest", crowd.http(f"GET /v1/jobs/{job}/wait"))
    assert_served()
    for _ in range(1024):
        crowd.connect("rest", crowd.http(f"GET /v1/jobs/{job}/wait"))
    assert b" 503 " in first.recv(100)
    assert_served()


def test_unfinished_requests_and_unread_replies_are_bounded(
    crowd, rankwise, messages, assert_served
):
    admin = messages[0]
    job = rankwise.submit("--launcher", "none", "head", "-c", "1M", "/dev/zero")
    rankwise("wait", job)
    head = crowd.http("POST /v1/jobs", f"Content-Length: {8 * MIB}")
    uploads = [crowd.connect("rest", head + bytes(8 * MIB - 1)) for _ in range(20)]
    eventually(lambda: is_closed(uploads[0]), "the first upload to be dropped")
    # As JSON each reply has 6 MiB, which is more than the kernel takes off our hands.
    for _ in range(25):
        crowd.connect("rest", crowd.http(f"GET /v1/jobs/{job}/log"))
    eventually(lambda: is_closed(uploads[9]), "replies to count as well")

    stalled = crowd.connect("admin.sock", struct.pack("=I", 60 * MIB) + bytes(50 * MIB))
    read = admin.LocalCall(method="ReadLog", request=admin.JobRef(id=job).SerializeToString())
    deaf = crowd.connect("admin.sock", frame(read) * 2000)
    eventually(lambda: is_closed(stalled) and is_closed(deaf), "both to be dropped")
    assert_served()
    assert crowd.peak_memory() < 700 * MIB


def test_unread_grpc_replies_are_bounded(crowd, rankwise, messages, assert_served):
    job = rankwise.submit("--launcher", "none", "head", "-c", "1M", "/dev/zero")
    rankwise("wait", job)
    request = messages[0].JobRef(id=job).SerializeToString()
    options = [("grpc.enable_http_proxy", 0), ("grpc.http2.bdp_probe", 0)]
    with grpc.insecure_channel(f"127.0.0.1:{crowd.ports['grpc']}", options) as channel:
        # As a stream, so that nothing is read until we ask.
        read = channel.unary_stream("/rankwise.v1.Admin/ReadLog")
        metadata = [("authorization", f"Bearer {crowd.token}")]
        calls = [read(request, metadata=metadata) for _ in range(300)]
        assert len(next(calls[-1])) > MIB
        assert_served()
        # Calls arrive in no set order, so any may be the oldest.
        with pytest.raises(grpc.RpcError, match="CANCELLED"):
            for call in calls[:-1]:
                next(call)


def test_a_frozen_agent_holds_up_no_other(rankwise):
    rankwise("up")
    agents = Agents(rankwise)
    agents.start("frozen")
    try:
        eventually(lambda: agents.report("frozen"))
        agents.processes["frozen"].send_signal(signal.SIGSTOP)
        rankwise("drain", "frozen")
        rankwise("run", "--launcher", "none", "true")
    finally:
        agents.processes["frozen"].send_signal(signal.SIGCONT)
        agents.stop()


def test_what_is_too_large_is_refused_at_once(crowd, rankwise, call_grpc, messages):
    admin = messages[0]
    reply = crowd.connect("rest", crowd.http("POST /v1/jobs", f"Content-Length: {1 << 40}"))
    assert b"over 8 MiB" in reply.makefile("rb").read()
    reply = crowd.connect("rest", crowd.http("GET /v1/jobs", "Padding: " + "x" * 40000))
    assert b" 431 " in reply.recv(100)
    assert crowd.connect("admin.sock", struct.pack("=I", 65 * MIB)).recv(1) == b""
    reply = crowd.connect("rest", crowd.http("POST /v1/packed/Stop", "Connection: close"))
    assert json.loads(reply.makefile("rb").read().split(b"\r\n\r\n")[1])["code"] == 3

    # 16 MiB of empty entries would unpack to gigabytes.
    swollen = admin.LocalCall(method="SubmitBatch", request=b"\n\2\n\0" * (4 * MIB))
    assert b"too many fields" in crowd.connect("admin.sock", frame(swollen)).recv(100)
    for method, request, cause in [
        ("GetJob", admin.JobRef(id="é" * MIB), "there is no job"),
        ("PlanJob", admin.PlanJobRequest(request={"after": ["1"] * MIB}), "over 1 MiB"),
        ("SubmitJob", admin.SubmitJobRequest(command={"arguments": [bytes(8 * MIB)]}), "8 MiB"),
    ]:
        with pytest.raises(grpc.RpcError, match=cause):
            call_grpc(method, request)

    with open(rankwise.folder / "huge", "w") as huge:
        huge.truncate(2 << 30)
    for command in (["submit", "--file"], ["forecast", "--ahead", "1"], ["plan", "--cluster"]):
        assert "huge: larger than" in rankwise(*command, "huge", status=1).stderr
