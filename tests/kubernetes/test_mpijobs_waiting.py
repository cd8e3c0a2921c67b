"""Jobs that cannot start yet, or at all: each says why, and none holds up another."""

import itertools

import pytest
from support.cluster import until
from support.mpijobs import (
    await_condition,
    await_reason,
    condition,
    events,
    pods_of,
    quick_job,
    template,
)

pytestmark = pytest.mark.usefixtures("release")


def await_wait(space, name, words):
    def says_so():
        return words in await_reason(space, name, "Scheduled", "Waiting")["message"]

    until(says_so, f"{name} to wait for '{words}'")
    assert not pods_of(space, name, "worker") and not pods_of(space, name, "launcher")


def nodes_of(space, name):
    await_condition(space, name, "Succeeded")
    return sorted(pod["spec"]["nodeName"] for pod in pods_of(space, name, "worker"))


def test_two_jobs_that_each_need_the_whole_cluster_both_finish(cluster, space, images, widgets):
    widgets(dict.fromkeys(cluster.nodes()[:2], 1))
    for name in ("a", "b"):
        job = quick_job(name, images.mpi(), workers=2)
        template(job)["containers"][0]["resources"]["limits"] = {"example.com/widget": "1"}
        space.create(job)
    assert nodes_of(space, "a") == nodes_of(space, "b") == cluster.nodes()[:2]
    assert not space.list("events", fields="reason=FailedScheduling")


def test_selectors_taints_and_cordons(cluster, space, images):
    node = cluster.nodes()[1]
    job = quick_job("picky", images.mpi())
    template(job)["nodeSelector"] = {"kubernetes.io/hostname": node}
    taint = {"key": "example.com/reserved", "effect": "NoSchedule"}
    try:
        cluster.patch("nodes", node, {"spec": {"unschedulable": True, "taints": [taint]}})
        space.create(job)
        await_wait(space, "picky", "ruled out by selectors, affinity, taints or a cordon")
        template(job)["tolerations"] = [{"key": taint["key"], "operator": "Exists"}]
        space.patch("mpijobs", "picky", {"spec": job["spec"]})
        cluster.patch("nodes", node, {"spec": {"unschedulable": None}})
        assert nodes_of(space, "picky") == [node]
    finally:
        cluster.patch("nodes", node, {"spec": {"unschedulable": None, "taints": None}})


def test_another_tenants_pod_is_waited_for(cluster, space, images, widgets):
    widgets({cluster.nodes()[0]: 1})
    job = quick_job("second", images.mpi())
    template(job)["containers"][0]["resources"]["limits"] = {"example.com/widget": "1"}
    container = {**template(job)["containers"][0], "command": ["sleep", "999"]}
    spec = {"containers": [container], "terminationGracePeriodSeconds": 0}
    space.create({"kind": "Pod", "metadata": {"name": "tenant"}, "spec": spec})
    until(lambda: space.get("pods", "tenant")["spec"].get("nodeName"))
    space.create(job)
    await_wait(space, "second", "short of example.com/widget")
    space.delete("pods", "tenant")
    await_condition(space, "second", "Succeeded")


def test_a_tenant_that_shuns_a_job_is_waited_for(cluster, space, images):
    job = quick_job("shunned", images.mpi())
    template(job)["nodeSelector"] = {"kubernetes.io/hostname": cluster.nodes()[0]}
    term = {
        "labelSelector": {"matchLabels": {"training.kubeflow.org/job-role": "worker"}},
        "topologyKey": "kubernetes.io/hostname",
    }
    spec = {
        **template(job),
        "containers": [{"name": "shy", "image": images.mpi(), "command": ["sleep", "999"]}],
        "affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}},
    }
    space.create({"kind": "Pod", "metadata": {"name": "tenant"}, "spec": spec})
    until(lambda: space.get("pods", "tenant")["spec"].get("nodeName"))
    space.create(job)
    await_wait(space, "shunned", f"{len(cluster.nodes())} nodes are ruled out")
    space.delete("pods", "tenant")
    await_condition(space, "shunned", "Succeeded")


def test_a_quota_is_waited_for(space, images):
    quota = {"metadata": {"name": "few"}, "spec": {"hard": {"pods": "2"}}}
    space.create({"kind": "ResourceQuota", **quota})
    until(lambda: space.get("resourcequotas", "few")["status"].get("used"))
    space.create(quick_job("three", images.mpi(), workers=2))
    message = await_reason(space, "three", "Scheduled", "QuotaExceeded")["message"]
    assert message == "it needs 3 of pods, and the quota 'few' has 2 left"
    assert not space.list("pods")
    space.patch("resourcequotas", "few", {"spec": {"hard": {"pods": "3"}}})
    await_condition(space, "three", "Succeeded")


def test_a_quota_that_refuses_the_launchers_pod_releases_the_workers(space, images):
    """A quota with a scope is not foreseen, and the launcher's pod is the last to be made."""
    spec = {"hard": {"pods": "1"}, "scopes": ["NotTerminating"]}
    space.create({"kind": "ResourceQuota", "metadata": {"name": "few"}, "spec": spec})
    until(lambda: space.get("resourcequotas", "few")["status"].get("used"))
    space.create(quick_job("two", images.mpi(), launcherCreationPolicy="WaitForWorkersReady"))
    assert "exceeded quota: few" in until(lambda: events(space, "two").get("FailedCreate"))
    space.delete("resourcequotas", "few")
    await_condition(space, "two", "Succeeded")


def test_a_limit_ranges_defaults_are_planned_for(space, images):
    limits = [{"type": "Container", "default": {"memory": "900Ti"}}]
    space.create({"kind": "LimitRange", "metadata": {"name": "huge"}, "spec": {"limits": limits}})
    space.create(quick_job("heavy", images.mpi()))
    await_wait(space, "heavy", "short of memory")


def test_a_refused_pod_releases_the_rest_until_it_can_be_planned_again(space, images):
    """Only kube-scheduler knows that the launcher's volume is missing."""
    job = quick_job("refused", images.mpi())
    volume = {"name": "data", "persistentVolumeClaim": {"claimName": "missing"}}
    template(job, "Launcher")["volumes"] = [volume]
    space.create(job)
    assert '"missing" not found' in until(lambda: events(space, "refused").get("FailedScheduling"))
    until(lambda: not space.list("pods"))

    template(job, "Launcher")["volumes"] = None
    space.patch("mpijobs", "refused", {"spec": job["spec"]})
    await_condition(space, "refused", "Succeeded")


def test_a_job_for_nodes_yet_to_come_shows_its_demand(cluster, release, space, images, widgets):
    def stand_ins():
        return release.list("pods", labels="rankwise.io/demand")

    widgets({cluster.nodes()[0]: 1})
    job = quick_job("big", images.mpi(), workers=3)
    template(job)["containers"][0]["resources"]["limits"] = {"example.com/widget": "1"}
    space.create(job)
    await_wait(space, "big", "would not fit even if no other job ran")
    until(lambda: [bool(pod["status"].get("conditions")) for pod in stand_ins()] == [True, True])
    for pod in stand_ins():
        assert pod["status"]["conditions"][0]["reason"] == "Unschedulable"
        requests = pod["spec"]["containers"][0]["resources"]["requests"]
        assert requests == {"cpu": "1", "example.com/widget": "1"}
    space.delete("mpijobs", "big")
    until(lambda: not stand_ins())


def test_bad_input_names_the_field_and_blocks_nothing(space, images):
    image = images.mpi()
    volume = quick_job("volume", image)
    template(volume)["containers"][0]["volumeMounts"] = [{"name": "none", "mountPath": "/x"}]
    bad = {
        "rankwise.io/ranks": quick_job("ranks", image, annotations={"ranks": "8..2"}),
        "rankwise.io/rank]: no such option": quick_job("typo", image, annotations={"rank": "2"}),
        "sizes": quick_job("sizes", image, annotations={"ranks": "5..7", "sizes": "pow2"}),
        "metadata.name": quick_job("1st", image),
        "volumeMounts[0].name": volume,
    }
    for job in (*bad.values(), quick_job("good", image)):
        space.create(job)
    for field, job in bad.items():
        name = job["metadata"]["name"]
        assert field in await_reason(space, name, "Scheduled", "ValidationError")["message"]
        assert field in until(lambda: events(space, name).get("ValidationError"))
    await_condition(space, "good", "Succeeded")

    space.patch("mpijobs", "ranks", {"metadata": {"annotations": {"rankwise.io/ranks": "1"}}})
    await_condition(space, "ranks", "Succeeded")


def test_an_object_of_someone_elses_is_left_alone(space, images):
    space.create({"kind": "ConfigMap", "metadata": {"name": "clash-config"}, "data": {"a": "b"}})
    space.create(quick_job("clash", images.mpi()))
    await_reason(space, "clash", "Scheduled", "ErrResourceExists")
    assert space.get("configmaps", "clash-config")["data"] == {"a": "b"}
    space.delete("configmaps", "clash-config")
    await_condition(space, "clash", "Succeeded")


def test_beside_mpi_operator_only_jobs_that_name_us_are_taken(cluster, space, images):
    elsewhere = cluster.namespace()
    labels = {"app": "mpi-operator"}
    spec = {**template(quick_job("x", images.mpi())), "nodeSelector": {"never": "runs"}}
    pods = {
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": spec},
    }
    space.create({"kind": "Deployment", "metadata": {"name": "mpi-operator"}, "spec": pods})
    until(lambda: space.list("pods"))
    try:
        managers = {
            "plain": None,
            "other": "kueue.x-k8s.io/multikueue",
            "ours": "rankwise.io/controller",
        }
        for name, manager in managers.items():
            space.create(quick_job(name, images.mpi(), runPolicy={"managedBy": manager}))
        await_condition(space, "ours", "Succeeded")
        assert not condition(space, "plain", "Created")

        # For other namespaces it counts only once it has the rights of the real one.
        elsewhere.create(quick_job("large", images.mpi(), cpu="999"))
        await_reason(elsewhere, "large", "Scheduled", "Waiting")
        account = f"--serviceaccount={space.name}:default"
        space.kubectl(
            "create", "clusterrolebinding", space.name, "--clusterrole=cluster-admin", account
        )
        touches = itertools.count()

        def has_let_go():
            notes = {"metadata": {"annotations": {"touched": str(next(touches))}}}
            space.patch("deployments", "mpi-operator", notes)
            return "large" not in cluster.run("kubectl", "rankwise", "jobs").stdout

        until(has_let_go)
    finally:
        cluster.kubectl("delete", "clusterrolebinding", space.name, "--ignore-not-found")
        elsewhere.remove()
        space.delete("deployments", "mpi-operator")
    await_condition(space, "plain", "Succeeded")
    assert "status" not in space.get("mpijobs", "other")
