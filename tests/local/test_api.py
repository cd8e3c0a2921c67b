"""The admin service over REST and gRPC, through clients that are not ours."""

import importlib
import json
import subprocess
import sys
import urllib.error
import urllib.request

import grpc
import pytest

from support.paths import ROOT


@pytest.fixture
def rest(rankwise):
    address = rankwise.json("up")["rest_address"]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def call(path, body=None, token=None):
        token = (rankwise.home / "token").read_text() if token is None else token
        data = json.dumps(body).encode() if isinstance(body, dict) else body
        request = urllib.request.Request(address + path, data, {"Authorization": f"Bearer {token}"})
        try:
            with opener.open(request) as reply:
                return reply.status, json.load(reply)
        except urllib.error.HTTPError as reply:
            return reply.code, json.load(reply)

    return call


def echo(folder, **request):
    command = {"arguments": ["echo", "hello"], "directory": str(folder), "launcher": "none"}
    return {"request": request, "command": command}


def test_a_job_over_rest(rankwise, rest, tmp_path):
    status, job = rest("/v1/jobs", {**echo(tmp_path), "key": "once"})
    assert status == 200
    assert rest("/v1/jobs/1/wait")[1]["state"] == "succeeded"
    assert rest("/v1/jobs/1/log")[1]["data"] == "hello\n"
    assert rest("/v1/jobs", {**echo(tmp_path), "key": "once"})[1]["id"] == job["id"]
    assert rest("/v1/jobs?all=true")[1]["jobs"] == rankwise.json("jobs", "--all")


def test_rest_errors_name_the_cause(rest, tmp_path):
    for path, body, status, cause in [
        ("/v1/jobs/9", None, 404, "no job '9'"),
        ("/v1/jobs?all=perhaps", None, 400, "all"),
        ("/v1/jobs", b"{", 400, "not JSON"),
        ("/v1/jobs", b"[" * 100000, 400, "not JSON"),
        ("/v1/jobs", {}, 400, "command"),
        ("/v1/jobs", echo(tmp_path, rank=1), 400, "rank"),
        ("/v1/jobs", echo(tmp_path, min_ranks=-1), 400, "min_ranks"),
        ("/v1/jobs", echo(tmp_path, min_ranks=2, max_ranks=1), 400, "min_ranks"),
        ("/v1/jobs", echo(tmp_path, min_ranks=9, max_ranks=9), 422, "never fit"),
    ]:
        reply = rest(path, body)
        assert reply[0] == status and cause in reply[1]["error"], (path, reply)
    assert rest("/v1/jobs?all=true")[1]["jobs"] == []


def test_rest_needs_the_token(rest, tmp_path):
    for token in ["", "wrong"]:
        assert rest("/v1/jobs", token=token)[0] == 401
        assert rest("/v1/jobs", echo(tmp_path), token=token)[0] == 401


@pytest.fixture(scope="module")
def messages(tmp_path_factory):
    out = tmp_path_factory.mktemp("python")
    protos = [*ROOT.glob("proto/rankwise/v1/*.proto"), "protobuf-c/protobuf-c.proto"]
    protoc = ["protoc", "-I", ROOT / "proto", "-I/usr/include", f"--python_out={out}"]
    subprocess.run([*protoc, *protos], check=True)
    sys.path.insert(0, str(out))
    return [importlib.import_module(f"rankwise.v1.{name}_pb2") for name in ("admin", "model")]


def test_a_job_over_grpc(rankwise, messages, tmp_path):
    admin, model = messages
    address = rankwise.json("up")["grpc_address"]
    token = (rankwise.home / "token").read_text()

    def call(method, request, token=token):
        with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
            stub = channel.unary_unary(f"/rankwise.v1.Admin/{method}")
            metadata = [("authorization", f"Bearer {token}")]
            return model.Job.FromString(stub(request.SerializeToString(), metadata=metadata))

    command = model.Command(arguments=[b"sh", b"-c", b"exit 3"], directory=bytes(tmp_path))
    job = call("SubmitJob", admin.SubmitJobRequest(command=command))
    ended = call("WaitJob", admin.WaitJobRequest(id=job.id))
    assert (ended.state, ended.exit_code, ended.ranks) == (model.Job.FAILED, 3, 2)

    for given, code in [(token, grpc.StatusCode.NOT_FOUND), ("x", grpc.StatusCode.UNAUTHENTICATED)]:
        with pytest.raises(grpc.RpcError) as refusal:
            call("GetJob", admin.JobRef(id="9"), given)
        assert refusal.value.code() == code
