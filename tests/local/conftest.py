import importlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import urllib.error
import urllib.request
from pathlib import Path

import grpc
import pytest
from google.protobuf import symbol_database

from support.jobs import PROBE
from support.paths import BIN, ROOT
from support.rankwise import Rankwise


@pytest.fixture
def rankwise(rankwise, two_cores):
    """As on a machine of two cores, whatever this one has. Commands inherit that: a `preexec_fn`
    would need a real fork, which can hang for ever while a gRPC channel is open."""
    every = os.sched_getaffinity(0)
    os.sched_setaffinity(0, two_cores[0] | two_cores[1])
    yield rankwise
    os.sched_setaffinity(0, every)


@pytest.fixture(scope="session")
def mpich_probe(tmp_path_factory):
    program = tmp_path_factory.mktemp("mpich") / "probe"
    source = ROOT / "tests/programs/probe.c"
    subprocess.run(["mpicc.mpich", source, "-o", program, "-lnuma"], check=True)
    return program


@pytest.fixture
def rest(rankwise):
    address = rankwise.json("up")["rest_address"]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def call(path, body=None, token=None, headers=None):
        token = (rankwise.home / "token").read_text() if token is None else token
        data = json.dumps(body).encode() if isinstance(body, dict) else body
        headers = {"Authorization": f"Bearer {token}", **(headers or {})}
        request = urllib.request.Request(address + path, data, headers)
        try:
            with opener.open(request) as reply:
                return reply.status, json.load(reply)
        except urllib.error.HTTPError as reply:
            return reply.code, json.load(reply)

    return call


@pytest.fixture(scope="session")
def messages(tmp_path_factory):
    out = tmp_path_factory.mktemp("python")
    protos = [*ROOT.glob("proto/rankwise/v1/*.proto"), "protobuf-c/protobuf-c.proto"]
    protoc = ["protoc", "-I", ROOT / "proto", "-I/usr/include", f"--python_out={out}"]
    subprocess.run([*protoc, *protos], check=True)
    sys.path.insert(0, str(out))
    return [importlib.import_module(f"rankwise.v1.{name}_pb2") for name in ("admin", "model")]


@pytest.fixture
def call_grpc(rankwise, messages):
    address = rankwise.json("up")["grpc_address"]
    methods = messages[0].DESCRIPTOR.services_by_name["Admin"].methods_by_name

    def call(method, request, token=None):
        token = (rankwise.home / "token").read_text() if token is None else token
        reply = symbol_database.Default().GetSymbol(methods[method].output_type.full_name)
        with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
            stub = channel.unary_unary(f"/rankwise.v1.Admin/{method}")
            metadata = [("authorization", f"Bearer {token}")]
            return reply.FromString(stub(request.SerializeToString(), metadata=metadata))

    return call


@pytest.fixture(scope="session")
def programs():
    """A copy that anyone can reach, wherever the checkout is."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        copy = shutil.copytree(BIN, Path(folder) / "bin")
        for program in [PROBE, PROBE.with_name("hog")]:
            shutil.copy(program, copy)
        yield copy


@pytest.fixture
def as_user(programs):
    started = []

    def make(uid, **popen):
        folder = Path(tempfile.mkdtemp(dir=programs.parent))
        os.chown(folder, uid, uid)
        folder.chmod(0o755)
        cli = Rankwise(folder / "home", folder, programs / "rankwise", user=uid, group=uid, **popen)
        cli.env = {"PATH": "/usr/bin:/bin", "HOME": str(folder), "RANKWISE_HOME": str(cli.home)}
        started.append(cli)
        return cli

    yield make
    for cli in started:
        cli.stop()
