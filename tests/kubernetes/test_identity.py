"""Mutual TLS between the coordinator and its agents."""

import json

from support import manual
from support.cluster import TESTBED, run, until


def endpoint(release):
    return release.get("configmaps", "rankwise-endpoint")["data"]


def call(release, method, *fields, own=()):
    found = endpoint(release)
    given = json.dumps({"authority": found["ca.crt"], "fields": fields, "own": own})
    script = TESTBED.with_name("call_gate.py")
    command = ["/usr/bin/python3", script, found["address"], method]
    return release.cluster.run(*command, input=given).stdout.strip()


def test_only_an_agents_token_earns_a_certificate_and_for_its_own_node(release):
    private = run("openssl", "ecparam", "-name", "prime256v1", "-genkey", "-noout").stdout
    key = run("openssl", "ec", "-pubout", input=private).stdout
    agent, coordinator = release.pods("agent")[-1], release.pods("coordinator")[0]

    def enrol(account, pod, audience="rankwise", key=key):
        bound = pod and {"kind": "Pod", "name": pod["metadata"]["name"]}
        asked = {"spec": {"audiences": audience and [audience], "boundObjectRef": bound}}
        made = release.cluster.api(
            "POST", release.path("serviceaccounts", account) + "/token", asked
        )
        return call(release, "Identity/Enrol", made["status"]["token"], key)

    certificate = enrol("rankwise-agent", agent)
    names = run("openssl", "x509", "-noout", "-ext", "subjectAltName", input=certificate).stdout
    assert names.split()[-1] == "DNS:" + agent["spec"]["nodeName"]
    assert enrol("rankwise-agent", agent, audience=None) == "UNAUTHENTICATED"
    assert enrol("rankwise-agent", None) == "PERMISSION_DENIED"
    assert enrol("rankwise-coordinator", coordinator) == "PERMISSION_DENIED"
    assert enrol("rankwise-agent", agent, key="junk") == "INVALID_ARGUMENT"
    assert call(release, "Identity/Enrol", "", key) == "UNAUTHENTICATED"
    assert call(release, "Agent/Connect") == "UNAUTHENTICATED"

    # Its own name gets as far as the topology, which this hello lacks.
    for node in release.cluster.nodes():
        refusal = "INVALID_ARGUMENT" if node == agent["spec"]["nodeName"] else "PERMISSION_DENIED"
        assert call(release, "Agent/Connect", [node], own=(private, certificate)) == refusal


def test_authority_is_replaced_with_no_restart(release):
    def joins():
        return release.log(release.pods("coordinator")[0]["metadata"]["name"]).count(" joined ")

    def containers():
        return [
            pod["status"]["containerStatuses"][0]["containerID"] for pod in release.list("pods")
        ]

    old, joined, running = endpoint(release)["ca.crt"], joins(), containers()
    release.cluster.run(*manual.shell(manual.block("operations.md", "kubectl -n rankwise p").text))
    until(lambda: endpoint(release)["ca.crt"] != old, "a new authority")
    until(lambda: joins() >= joined + len(release.pods("agent")), "the agents to come back")
    release.await_ready()
    assert containers() == running
    assert "paths" in release.rest("GET", "openapi.json")
    assert release.get("secrets", "rankwise-authority")["data"].keys() == {"tls.crt", "tls.key"}
