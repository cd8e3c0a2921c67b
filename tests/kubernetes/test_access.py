"""kubectl rankwise, and what RBAC lets each of its users see and do."""

import base64
import json

from support import manual
from support.cluster import run, until
from support.mpijobs import HOLD, await_reports, mpijob
from support.programs import grpcurl

UNAUTHENTICATED, FORBIDDEN = 16, 7


class User:
    """Somebody with a kubeconfig of their own, whose context is in this namespace."""

    def __init__(self, space, folder, name, credentials):
        self.cluster = space.cluster
        shown = self.cluster.kubectl("config", "view", "--minify", "--flatten", "-o", "json")
        self.config = json.loads(shown.stdout)
        self.config["users"][0]["user"] = credentials
        self.config["contexts"][0]["context"]["namespace"] = space.name
        self.path = folder / name
        self.save()

    def save(self):
        self.path.write_text(json.dumps(self.config))

    def __call__(self, *arguments, status=0):
        env = {"KUBECONFIG": str(self.path)}
        return self.cluster.run("kubectl-rankwise", *arguments, env=env, status=status)

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json").stdout)

    def refusal(self, *arguments):
        return self(*arguments, status=1).stderr


def grant(scope, role, subject):
    kind = "RoleBinding" if scope.name else "ClusterRoleBinding"
    binding = {"kind": kind, "metadata": {"generateName": "test-"}, "subjects": [subject]}
    return scope.create({**binding, "roleRef": {"kind": "ClusterRole", "name": role}})


def account(space, name):
    """A new service account as a subject, and its token."""
    space.create({"kind": "ServiceAccount", "metadata": {"name": name}})
    made = space.cluster.api("POST", space.path("serviceaccounts", name) + "/token", {"spec": {}})
    return {"kind": "ServiceAccount", "name": name, "namespace": space.name}, made["status"][
        "token"
    ]


def certificate(cluster, folder, name, group):
    """Credentials that the cluster's own authority has signed."""
    options = ["-newkey", "rsa:2048", "-nodes", "-keyout", folder / "key"]
    request = run("openssl", "req", "-new", *options, "-subj", f"/O={group}/CN={name}").stdout
    spec = {"signerName": "kubernetes.io/kube-apiserver-client", "usages": ["client auth"]}
    spec["request"] = base64.b64encode(request.encode()).decode()
    path = "/apis/certificates.k8s.io/v1/certificatesigningrequests"
    made = cluster.api("POST", path, {"metadata": {"generateName": "test-"}, "spec": spec})
    cluster.kubectl("certificate", "approve", made["metadata"]["name"])
    path += "/" + made["metadata"]["name"]
    signed = until(lambda: cluster.api("GET", path)["status"].get("certificate"))
    return {"client-certificate-data": signed, "client-key": "key"}


def follow_the_manual(space, folder, job):
    """Its user, of the group hpc, has the MPIJob solver in the namespace research."""
    cluster = space.cluster
    folder.mkdir()
    grant(space, "view", {"kind": "Group", "name": "hpc"})
    user = User(space, folder, "reader", certificate(cluster, folder, "bo", "hpc"))
    cluster.run(*manual.shell(manual.block("operations.md", "kubectl create").text))
    try:
        until(lambda: user("nodes", status=None).returncode == 0)
        text = manual.block("operations.md", "kubectl rankwise jobs").text
        text = text.replace("solver -n research", f"{job} -n {space.name}")
        cluster.run(*manual.shell(text), env={"KUBECONFIG": str(user.path)})
    finally:
        cluster.delete("clusterrolebindings", "hpc-capacity")


def test_users_see_and_do_only_what_their_roles_allow(release, images, space, tmp_path):
    cluster = release.cluster
    space.create(mpijob("held", images.mpi(), ["probe", HOLD], workers=1))
    team = f"team-{space.name}"
    grant(space, "edit", {"kind": "Group", "name": team})
    editor = User(space, tmp_path, "editor", certificate(cluster, tmp_path, "ada", team))
    subject, token = account(space, "viewer")
    viewing = grant(space, "view", subject)
    viewer = User(space, tmp_path, "viewer", {"token": token})
    subject, token = account(space, "stranger")
    stranger = User(space, tmp_path, "stranger", {"token": token})
    (report,) = await_reports(space, "held")

    job = editor.json("show", "held")
    assert [item["id"] for item in viewer.json("jobs")] == [job["id"]]
    assert f"{space.name}/held" in viewer("jobs").stdout
    assert viewer.json("jobs", "--namespace", "default") == []
    until(lambda: [usage["owner"] for usage in viewer.json("usage")] == [space.name])
    assert viewer.json("usage", "--namespace", "default") == stranger.json("usage") == []
    assert report["host"] in viewer("logs", job["id"]).stdout
    assert "may not delete mpijobs" in viewer.refusal("cancel", "held")

    assert stranger.json("jobs", "--all") == []
    for command in ("show", "logs", "wait", "cancel"):
        for name in (job["id"], "held", "absent"):
            assert "may not" in stranger.refusal(command, name)
    for command in (["nodes"], ["plan", "-n", "1"], ["apps"]):
        assert "ada may not get capacity" in editor.refusal(*command)
    assert "kubectl apply" in editor.refusal("submit", "--", "true")

    binding = grant(cluster, "rankwise-view-capacity", subject)["metadata"]["name"]
    try:
        until(lambda: stranger("nodes", status=None).returncode == 0)
        assert sorted(node["name"] for node in stranger.json("nodes")) == cluster.nodes()
        assert stranger.json("plan", "-n", "1")["ranks"] == 1
        assert release.rest("GET", "watch", token)["jobs"] == []
        assert "may not patch nodes" in release.rest("POST", "nodes/x/drain", token)["error"]
    finally:
        cluster.delete("clusterrolebindings", binding)

    follow_the_manual(space, tmp_path / "reader", "held")

    space.delete("rolebindings", viewing["metadata"]["name"])
    until(lambda: viewer.json("jobs") == [], "the viewer to lose sight of the job")
    editor("cancel", "held")
    assert editor.json("show", job["id"])["state"] == "cancelled"


def test_strangers_are_refused_on_every_call(release, space):
    elsewhere = release.cluster.namespace()
    try:
        subject, stranger = account(elsewhere, "stranger")
        grant(elsewhere, "cluster-admin", subject)
        subject, owner = account(space, "owner")
        grant(space, "view", subject)
        # It never fits, so it needs no image.
        for name in ("first", "second"):
            space.create(mpijob(name, "none", cpu="999", annotations={"app": "secret"}))
        listed = "jobs?app=secret&page_size=1"
        page = until(lambda: (found := release.rest("GET", listed, owner))["next"] and found)
        job = page["jobs"][0]["id"]

        paths = release.rest("GET", "openapi.json")["paths"]
        replies = {}
        for path, verbs in paths.items():
            path = path.removeprefix("/v1/").format(id=job, name=release.cluster.nodes()[0])
            for verb, operation in verbs.items():
                method = operation["operationId"]
                for route in [(verb.upper(), path), ("POST", f"packed/{method}")]:
                    assert release.rest(*route)["code"] == UNAUTHENTICATED, route
                query = f"?owner={space.name}" if method in ("CancelBatch", "PlanJob") else ""
                replies[method] = release.rest(verb.upper(), path + query, stranger)

        assert replies.pop("ListJobs") == {"jobs": [], "next": ""}
        assert release.rest("GET", listed, stranger) == {"jobs": [], "next": ""}
        assert release.rest("GET", f"jobs?owners={space.name}", stranger)["jobs"] == []
        assert replies.pop("GetUsage") == {"owners": []}
        assert {method: reply.get("code") for method, reply in replies.items()} == dict.fromkeys(
            replies, FORBIDDEN
        )
        after = release.rest("GET", f"jobs/{job}", owner)
        assert (after["state"], after["held"]) == ("queued", False)
    finally:
        elsewhere.remove()


def test_nobody_borrows_the_coordinators_rights(release, space):
    subject, token = account(space, "root")
    binding = grant(release.cluster, "cluster-admin", subject)["metadata"]["name"]
    try:
        until(lambda: "nodes" in release.rest("GET", "nodes", token))
        for path in ("jobs", "stop", "packed/SubmitBatch", "packed/RerunJobs"):
            assert "nobody may call" in release.rest("POST", path, token)["error"]
    finally:
        release.cluster.delete("clusterrolebindings", binding)
    assert release.rest("GET", "jobs")["code"] == release.rest("GET", "jobs", "junk")["code"] == 16


def test_grpc_is_guarded_alike(release, space, tmp_path):
    subject, token = account(space, "viewer")
    grant(space, "view", subject)
    space.create(mpijob("large", "none", cpu="999"))
    (authority := tmp_path / "ca.crt").write_text(release.authority())

    def call(method, token, status=0):
        options = ["-cacert", authority, "-authority", "rankwise.rankwise.svc"]
        options += ["-H", f"authorization: Bearer {token}", f"{release.address()}:8444"]
        return release.cluster.run(
            grpcurl(), *options, f"rankwise.v1.Admin/{method}", status=status
        )

    until(lambda: f"{space.name}/large" in call("ListJobs", token).stdout)
    assert "may not get capacity" in call("ListNodes", token, status=64 + FORBIDDEN).stderr
    call("ListJobs", "junk", status=64 + UNAUTHENTICATED)
    as_viewer = f"--as=system:serviceaccount:{space.name}:viewer"
    assert "ca.crt" in release.kubectl("get", "cm/rankwise-endpoint", "-oyaml", as_viewer).stdout


def test_every_kind_of_kubeconfig(release, space, tmp_path):
    _, token = account(space, "plain")
    printed = json.dumps({"kind": "ExecCredential", "status": {"token": token}})
    user = User(space, tmp_path, "config", {"exec": {"command": "echo", "args": [printed]}})
    assert user.json("jobs") == []

    server = user.config["clusters"][0]["cluster"]
    server["tls-server-name"] = "kubernetes.default.svc"
    user.save()
    assert user.json("jobs") == []
    server["tls-server-name"] = "another.invalid"
    user.save()
    assert "certificate" in user.refusal("jobs")
    assert "no context 'absent'" in user.refusal("jobs", "--context=absent")
    env = {"RANKWISE_SYSTEM_NAMESPACE": space.name}
    lost = release.cluster.run("kubectl", "rankwise", "jobs", env=env, status=1)
    assert "set RANKWISE_SYSTEM_NAMESPACE" in lost.stderr


def test_dashboard_is_relayed_on_loopback(release):
    cluster = release.cluster

    def fetch(path, *options):
        return cluster.run("curl", "--silent", "--noproxy", "*", *options, address + path).stdout

    with cluster.start("kubectl", "rankwise", "dashboard", "--url") as server:
        try:
            address, token = server.stdout.readline().strip().split("#token=")
            bearer = ["--header", f"Authorization: Bearer {token}"]
            assert "<title>rankwise</title>" in fetch("")
            nodes = json.loads(fetch("v1/watch?timeout_seconds=1", *bearer))["nodes"]
            assert sorted(node["name"] for node in nodes) == cluster.nodes()
            assert json.loads(fetch("v1/nodes"))["code"] == 16
            assert "Host:" in fetch("v1/nodes", *bearer, "--header", "Host: another.invalid")
            assert "no such path" in fetch("v1/../../secrets", *bearer, "--path-as-is")
        finally:
            server.terminate()
    assert server.returncode == 0
