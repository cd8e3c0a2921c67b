"""The admin service as grpcurl and curl see it, knowing only what it says of itself."""

import base64
import json
import re
import subprocess

import jsonschema
import pytest
from support.jobs import PROBE, await_ranks
from support.programs import curl, grpcurl

ADMIN = "rankwise.v1.Admin"


class Clients:
    def __init__(self, rankwise):
        self.status = rankwise.json("up")
        self.token = (rankwise.home / "token").read_text()
        self.openapi = json.loads(curl(self.status["rest_address"] + "/v1/openapi.json")[1])
        self.operations = {
            operation["operationId"]: (verb, path, operation)
            for path, verbs in self.openapi["paths"].items()
            for verb, operation in verbs.items()
        }

    def grpcurl(self, *words, options=(), token=None, succeeds=True):
        command = [grpcurl(), "-plaintext", "-H", f"authorization: Bearer {token or self.token}"]
        command += [*options, self.status["grpc_address"], *words]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120)
        assert (done.returncode == 0) == succeeds, done.stderr
        return done.stdout if succeeds else done.stderr

    def grpc(self, method, **request):
        return json.loads(self.grpcurl(f"{ADMIN}/{method}", options=["-d", json.dumps(request)]))

    def rest(self, method, token=None, **request):
        """Makes the call from the description, and checks the reply against it."""
        verb, path, operation = self.operations[method]
        path = re.sub(r"{(\w+)}", lambda slot: request.pop(slot[1], "1"), path)
        options = ["--data", json.dumps(request)] if verb == "post" else ["--get"]
        for name, values in request.items() if verb == "get" else ():
            assert name in [parameter["name"] for parameter in operation["parameters"]]
            for value in values if isinstance(values, list) else [values]:
                options += ["--data-urlencode", f"{name}={value}"]
        status, body = curl(self.status["rest_address"] + path, *options, token=token or self.token)
        response = operation["responses"]["200" if status == 200 else "default"]
        schema = response["content"]["application/json"]["schema"]
        reply = json.loads(body)
        jsonschema.validate(reply, {**schema, "components": self.openapi["components"]})
        name = schema["$ref"].rsplit("/", 1)[1]
        assert reply.keys() == self.openapi["components"]["schemas"][name]["properties"].keys()
        return reply


@pytest.fixture
def api(rankwise):
    return Clients(rankwise)


def test_both_describe_the_same_methods(api):
    assert api.grpcurl("list").split() == ["grpc.health.v1.Health", ADMIN]
    assert api.grpcurl("list", ADMIN).split() == sorted(f"{ADMIN}.{m}" for m in api.operations)
    assert all(operation["summary"] for _, _, operation in api.operations.values())
    field = api.openapi["components"]["schemas"]["Request"]["properties"]["time_limit"]
    assert field["description"] == "In seconds; 0 for none."
    assert field["description"] in api.grpcurl("describe", "rankwise.v1.Request")
    assert "not found" in api.grpcurl("describe", "rankwise.v1.Absent", succeeds=False)


def test_every_call_needs_the_token(api):
    assert {api.rest(method, token="wrong")["code"] for method in api.operations} == {16}
    assert "Unauthenticated" in api.grpcurl("list", token="wrong", succeeds=False)


def test_health_needs_no_token(api, pytestconfig):
    options = ["-import-path", pytestconfig.rootpath / "proto", "-proto", "grpc/health.proto"]

    def check(service, method="Check", *more, succeeds=True):
        given = [*options, *more, "-d", json.dumps({"service": service})]
        path = f"grpc.health.v1.Health/{method}"
        return api.grpcurl(path, options=given, token="wrong", succeeds=succeeds)

    assert json.loads(check("")) == json.loads(check(ADMIN)) == {"status": "SERVING"}
    assert "NotFound" in check("absent", succeeds=False)


def test_a_job_from_each_is_seen_by_the_other(api, tmp_path):
    def command(text):
        return {"arguments": [text("echo"), text("hi")], "directory": text(str(tmp_path))}

    size = {"min_ranks": 1, "max_ranks": 1}
    encoded = command(lambda word: base64.b64encode(word.encode()).decode())
    assert api.grpc("SubmitJob", request=size, command=encoded, key="once")["id"] == "1"
    assert api.rest("SubmitJob", request=size, command=command(str), key="once")["id"] == "1"
    assert api.rest("SubmitJob", request=size, command=command(str))["id"] == "2"
    assert api.rest("WaitJob", id="1")["state"] == "succeeded"
    assert api.grpc("WaitJob", id="2")["state"] == "SUCCEEDED"
    assert base64.b64decode(api.grpc("ReadLog", id="1")["data"]) == b"hi\n"
    assert api.grpc("GetUsage")["owners"][0]["jobs"] == api.rest("GetUsage")["owners"][0]["jobs"]
    assert api.grpc("DrainNode", name=api.rest("ListNodes")["nodes"][0]["name"])["drained"]
    for method, (verb, _, _) in api.operations.items():
        if verb == "get":
            assert "error" not in api.rest(method), method


def test_filters_and_pages(api, rankwise):
    for app, program in [("a", "true"), ("b", "false"), ("a", "false")]:
        rankwise("run", "--launcher", "none", "--app", app, program, status=None)
    await_ranks(rankwise, rankwise.submit("-n", 2, "--app", "a", PROBE, "gate"), 2)
    for app in "ab":
        rankwise.submit("-n", 1, "--app", app, "--batch", "x", "true")
    third = rankwise.job(3)

    for filters, expected in [
        ({}, "456"),
        ({"states": ["queued"]}, "56"),
        ({"states": ["failed", "running"]}, "234"),
        ({"states": ["failed"], "app": "a"}, "3"),
        ({"states": ["failed", "cancelled"]}, "23"),
        ({"states": ["failed"], "since": third["start_time"]}, "3"),
        ({"app": "a"}, "45"),
        ({"app": "a' OR ''='"}, ""),
        ({"batch": "x", "app": "b"}, "6"),
        ({"since": third["start_time"]}, "3456"),
        ({"since": 1, "owners": ["nobody at all", third["owner"]]}, "123456"),
        ({"owners": ["nobody at all"]}, ""),
    ]:
        pages = [api.rest("ListJobs", page_size=2, **filters)]
        while after := pages[-1]["next"]:
            pages.append(api.rest("ListJobs", page_size=2, after=after, **filters))
        ids = ["".join(job["id"] for job in page["jobs"]) for page in pages]
        assert ids == (re.findall("..?", expected) or [""]), filters

    page = api.grpc("ListJobs", states=["FAILED", "QUEUED"], page_size=3)
    assert ([job["id"] for job in page["jobs"]], page["next"]) == (["2", "3", "5"], "5")
    for flags, expected in [
        (["--state", "failed,running", "--app", "a"], "34"),
        (["--since", "1h", "--owner", third["owner"]], "123456"),
        (["--since", "2999-01-01"], "456"),
        (["--batch", "x", "--state", "failed"], ""),
    ]:
        assert "".join(job["id"] for job in rankwise.json("jobs", *flags)) == expected, flags


def test_errors_name_the_field(api, rankwise):
    for method, request in [
        ("ListJobs", {"states": ["asleep"]}),
        ("ListJobs", {"page_size": -1}),
        ("ListJobs", {"after": "x"}),
        ("ListJobs", {"app": ["a", "b"]}),
        ("ListJobs", {"since": -5}),
        ("GetUsage", {"since": 9, "until": 3}),
        ("SetPriority", {"priority": "high"}),
    ]:
        reply = api.rest(method, **request)
        assert reply["code"] == 3 and reply["error"].startswith(list(request)[-1] + ": "), reply
    for field in ("preferred_ranks", "min_ranks", "cores_per_rank", "batch_limit", "priority"):
        assert api.rest("PlanJob", request={field: 9999})["error"].startswith(field + ": ")
    over_grpc = api.grpcurl(f"{ADMIN}/ListJobs", options=["-d", '{"states": [9]}'], succeeds=False)
    assert "InvalidArgument" in over_grpc and "states: " in over_grpc
    for flag, value in [("--state", "asleep"), ("--state", ""), ("--since", "7"), ("--app", "")]:
        assert flag in rankwise("jobs", flag, value, status=2).stderr
