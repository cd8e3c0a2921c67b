"""The admin service over REST and gRPC, through clients that are not ours."""

import grpc
import pytest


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


def test_a_job_over_grpc(call_grpc, messages, tmp_path):
    admin, model = messages
    command = model.Command(arguments=[b"sh", b"-c", b"exit 3"], directory=bytes(tmp_path))
    job = call_grpc("SubmitJob", admin.SubmitJobRequest(command=command))
    ended = call_grpc("WaitJob", admin.WaitJobRequest(id=job.id))
    assert (ended.state, ended.exit_code, ended.ranks) == (model.Job.FAILED, 3, 2)

    for given, code in [(None, grpc.StatusCode.NOT_FOUND), ("x", grpc.StatusCode.UNAUTHENTICATED)]:
        with pytest.raises(grpc.RpcError) as refusal:
            call_grpc("GetJob", admin.JobRef(id="9"), given)
        assert refusal.value.code() == code
