"""What one release leaves to the next: files, field numbers, and the agent's stream."""

import importlib
import os
import queue
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from support.agents import Agents
from support.formats import FORMATS, list_fields
from support.paths import BIN
from support.rankwise import PATIENCE, eventually

CONNECT = "/rankwise.v1.Agent/Connect"
# Field 2047, which no release has.
UNKNOWN_FIELD = b"\xfa\x7f\x03new"
UNKNOWN_VALUE = 99

each_format = pytest.mark.parametrize("folder", sorted(FORMATS.glob("*/")), ids=lambda f: f.name)


@each_format
def test_no_field_value_or_method_has_changed(folder):
    released = set((folder / "fields.txt").read_text().splitlines())
    assert len(released) > 500 and not released - set(list_fields())


@each_format
def test_an_upgrade_keeps_the_queue_and_the_results_on_a_node(rankwise, folder):
    rankwise.home.mkdir(mode=0o700)
    shutil.copy(folder / "state.db", rankwise.home)
    coordinator = subprocess.Popen([BIN / "rankwise-coordinator"], env=rankwise.env)
    eventually((rankwise.home / "admin.sock").exists)
    agents = Agents(rankwise)
    shutil.copytree(folder / "tasks", agents.home("n1") / "tasks")
    agents.home("n1").chmod(0o700)
    (agents.home("n1") / "agent.sock").symlink_to(rankwise.home / "agent.sock")
    (job,) = (task.name.partition("-")[0] for task in (folder / "tasks").iterdir())
    agents.start("n1")
    try:
        rankwise("up")
        assert rankwise.await_state(job, "failed")["exit_code"] == 7
        assert any(job["held"] for job in rankwise.json("jobs"))
        for listed in rankwise.json("jobs", "--all"):
            rankwise("show", listed["id"])
    finally:
        rankwise.stop()
        agents.stop()
        coordinator.wait()


@pytest.fixture
def wire(messages):
    return importlib.import_module("rankwise.v1.agent_pb2")


def add_unknown_field(*parts):
    for part in parts:
        part.MergeFromString(UNKNOWN_FIELD)


def test_a_coordinator_serves_agents_one_release_away_and_no_further(rankwise, wire):
    rankwise("drain", rankwise.json("up") and rankwise.json("nodes")[0]["name"])
    lstopo = ["lstopo-no-graphics", "--input", "core:2 pu:1", "--of", "xml"]
    hello = wire.Hello(node="next", topology=subprocess.check_output(lstopo))
    hello.enforcement.kind = UNKNOWN_VALUE
    add_unknown_field(hello, hello.enforcement, hello.sample)

    def connect(protocol):
        hello.protocol = protocol
        (outbox := queue.Queue()).put(wire.AgentMessage(hello=hello).SerializeToString())
        call = channel.stream_stream(CONNECT, None, wire.Assignment.FromString)
        return outbox, call(iter(outbox.get, None), timeout=PATIENCE)

    def report(task, **status):
        message = wire.AgentMessage()
        add_unknown_field(message.report.tasks.add(name=task.name, job=task.job, **status))
        outbox.put(message.SerializeToString())

    with grpc.insecure_channel(f"unix:{rankwise.home}/agent.sock") as channel:
        for protocol in 0, 2:
            outbox, assignments = connect(protocol)
            next(assignments)
            outbox.put(UNKNOWN_FIELD)  # a new kind of message
            job = rankwise.submit("--launcher", "none", "true")
            (task,) = next(assignment.tasks for assignment in assignments if assignment.tasks)
            report(task, phase=UNKNOWN_VALUE, start_time=1)
            rankwise.await_state(job, "running")
            for command in ["nodes"], ["nodes", "--json"], ["doctor"]:
                assert "next" in rankwise(*command, status=None).stdout
            report(task, phase="ENDED", start_time=1, end_time=2, outcome={"exit_code": 0})
            rankwise("wait", job)
            outbox.put(None)

        outbox, assignments = connect(3)
        with pytest.raises(grpc.RpcError, match="protocol 3.*upgrade the coordinator"):
            next(assignments)
        outbox.put(None)
        with pytest.raises(grpc.RpcError, match="UNIMPLEMENTED"):
            channel.unary_unary("/rankwise.v1.Agent/NewMethod")(b"", timeout=PATIENCE)
    rankwise("jobs")


class Coordinator(grpc.GenericRpcHandler):
    """Hands each stream to the test, as the agent's messages and a queue for assignments."""

    def __init__(self, wire):
        self.wire = wire
        self.streams = queue.Queue()

    def service(self, _):
        def connect(inbox, context):
            self.streams.put((inbox, outbox := queue.Queue()))
            context.add_callback(lambda: outbox.put(None))
            yield from iter(outbox.get, None)

        codec = self.wire.AgentMessage.FromString, self.wire.Assignment.SerializeToString
        return grpc.stream_stream_rpc_method_handler(connect, *codec)


def test_an_agent_obeys_a_newer_coordinator_and_not_one_that_was_replaced(rankwise, wire, tmp_path):
    def assignment(epoch, name):
        made = wire.Assignment(epoch=epoch)
        task = made.tasks.add(name=name, job="1", ranks=1, recording=UNKNOWN_VALUE)
        task.share.cpus = str(min(os.sched_getaffinity(0)))
        task.command.arguments.extend([b"touch", name.encode()])
        task.command.program, task.command.directory = b"/bin/touch", bytes(tmp_path)
        task.command.launcher = task.command.NONE
        add_unknown_field(made, task, task.share, task.command)
        return made

    def await_end(inbox, name):
        statuses = (status for message in inbox for status in message.report.tasks)
        assert (
            next(s for s in statuses if s.name == name and s.phase == s.ENDED).outcome.reason == ""
        )

    rankwise.home.mkdir(mode=0o700)
    server = grpc.server(ThreadPoolExecutor(), [coordinator := Coordinator(wire)])
    server.add_insecure_port(f"unix:{rankwise.home}/agent.sock")
    server.start()
    (agents := Agents(rankwise)).start("n1")
    try:
        inbox, outbox = coordinator.streams.get(timeout=PATIENCE)
        assert next(inbox).hello.protocol == 1
        outbox.put(assignment(5, "first"))
        await_end(inbox, "first")
        outbox.put(assignment(4, "stale"))

        inbox, outbox = coordinator.streams.get(timeout=PATIENCE)
        hello = next(inbox).hello
        assert hello.epoch == 5 and [task.name for task in hello.report.tasks] == ["first"]
        outbox.put(assignment(6, "last"))
        await_end(inbox, "last")
        outbox.put(wire.Assignment(epoch=6))
        eventually(lambda: not os.listdir(agents.home("n1") / "tasks"), "the tasks to go")
    finally:
        agents.stop()
        server.stop(None).wait()
    assert [(tmp_path / name).exists() for name in ("first", "stale", "last")] == [1, 0, 1]
