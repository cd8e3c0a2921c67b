"""What the chart renders, and the image."""

import base64
import json
import os
import tarfile

import pytest
import yaml
from support.cluster import run
from support.paths import BIN, BUILD, ROOT
from support.release import CHART

MANIFESTS = ROOT / "deploy/manifests"


def render(cluster, *settings, status=0):
    options = [f"--set={setting}" for setting in settings]
    command = ["helm", "template", "rankwise", CHART, "--kube-version=1.34.0", *options]
    return cluster.run(*command, status=status)


def pod_specs(cluster, *settings):
    """The coordinator's and the agent's."""
    objects = {o["kind"]: o for o in yaml.safe_load_all(render(cluster, *settings).stdout) if o}
    return [objects[kind]["spec"]["template"]["spec"] for kind in ("Deployment", "DaemonSet")]


def test_plain_manifests_are_current(cluster, tmp_path):
    cluster.run(ROOT / "deploy/render-manifests", tmp_path)
    run("diff", "--unified", MANIFESTS, tmp_path)


def test_manifests_and_examples_are_accepted(release, space):
    check = ["apply", "--dry-run=server", "--validate=strict", "--filename"]
    release.cluster.kubectl(*check, MANIFESTS)
    space.kubectl(*check, ROOT / "deploy/examples")


def test_chart_has_the_programs_version():
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    assert run(BIN / "rankwise", "--version").stdout.split() == ["rankwise", chart["appVersion"]]


@pytest.mark.parametrize("setting", ["observeonly=true", "persistence.enabled=maybe"])
def test_bad_value_is_named(cluster, setting):
    assert setting.split("=")[0].split(".")[-1] in render(cluster, setting, status=1).stderr


def test_coordinator_passes_the_restricted_level(cluster):
    coordinator, _ = pod_specs(cluster)
    coordinator["serviceAccountName"] = "default"
    space = cluster.namespace({"pod-security.kubernetes.io/enforce": "restricted"})
    try:
        pod = {"kind": "Pod", "metadata": {"name": "coordinator"}, "spec": coordinator}
        cluster.api("POST", space.path("pods") + "?dryRun=All", pod)
    finally:
        space.remove()


def test_observing_agent_can_change_nothing(cluster):
    _, agent = pod_specs(cluster, "observeOnly=true")
    container = agent["containers"][0]
    assert "privileged" not in container["securityContext"]
    assert container["securityContext"]["capabilities"] == {"drop": ["ALL"]}
    of_host = {volume["name"] for volume in agent["volumes"] if "hostPath" in volume}
    assert all(mount["readOnly"] for mount in container["volumeMounts"] if mount["name"] in of_host)


@pytest.mark.parametrize("control", [False, True])
def test_power_controls_are_mounted_only_on_request(cluster, control):
    _, agent = pod_specs(cluster, f"power.control={json.dumps(control)}")
    mounts = [mount["mountPath"] for mount in agent["containers"][0]["volumeMounts"]]
    assert ("/host/sys/devices" in mounts) == control


def test_node_selector_is_the_agents(cluster):
    coordinator, agent = pod_specs(cluster, "nodeSelector.pool=hpc")
    assert agent["nodeSelector"]["pool"] == "hpc" and "pool" not in coordinator["nodeSelector"]


def test_metrics_are_opt_in_and_need_their_token(release):
    cluster = release.cluster

    def scrape(pod, token):
        url = f"http://{pod['status']['podIP']}:9464/metrics"
        options = ["--silent", "--noproxy", "*", "--header", f"Authorization: Bearer {token}"]
        return cluster.run("curl", *options, url, status=None).stdout

    def secret():
        return base64.b64decode(
            release.get("secrets", "rankwise-metrics")["data"]["token"]
        ).decode()

    assert [scrape(pod, "") for pod in release.pods("coordinator")] == [""]
    release.install({"metrics": {"enabled": True}})
    token = secret()
    (coordinator,) = release.pods("coordinator")
    assert 'rankwise_nodes{state="online"}' in scrape(coordinator, token)
    for agent in release.pods("agent"):
        assert f'_connected{{node="{agent["spec"]["nodeName"]}"}} 1' in scrape(agent, token)
        assert "rankwise_" not in scrape(agent, "wrong") + scrape(coordinator, "wrong")
    release.install({"metrics": {"enabled": True, "grafanaDashboard": True}})
    assert secret() == token
    shown = release.get("configmaps", "rankwise-grafana")["data"]["rankwise.json"]
    assert json.loads(shown) == json.loads((CHART / "files/grafana.json").read_text())


def test_the_operators_objects_fit_the_rest(cluster):
    settings = [f"metrics.{key}=true" for key in ("enabled", "serviceMonitor", "alerts")]
    rendered = yaml.safe_load_all(render(cluster, *settings, "metrics.labels.release=p").stdout)
    objects = {(o["kind"], o["metadata"]["name"]): o for o in rendered if o}
    monitor, service = objects["ServiceMonitor", "rankwise"], objects["Service", "rankwise-metrics"]
    (endpoint,) = monitor["spec"]["endpoints"]
    credentials = endpoint["authorization"]["credentials"]
    assert (
        monitor["spec"]["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    )
    assert endpoint["port"] == service["spec"]["ports"][0]["name"]
    assert credentials["key"] in objects["Secret", credentials["name"]]["data"]
    rules = objects["PrometheusRule", "rankwise"]
    assert rules["spec"] == yaml.safe_load((CHART / "files/alerts.yaml").read_text())
    assert rules["metadata"]["labels"]["release"] == "p"
    assert "needs metrics.enabled" in render(cluster, settings[1], status=1).stderr


def test_short_image_name_is_spelled_as_the_kubelet_would(tmp_path):
    env = {**os.environ, "RANKWISE_BUILD": str(BUILD)}
    run(ROOT / "deploy/build-image", "rankwise:1", tmp_path / "image.tar", env=env)
    with tarfile.open(tmp_path / "image.tar") as archive:
        annotations = json.load(archive.extractfile("index.json"))["manifests"][0]["annotations"]
    assert annotations["io.containerd.image.name"] == "docker.io/library/rankwise:1"


@pytest.mark.parametrize("name", ["rankwise", "Rankwise:1", 'a":1'])
def test_bad_image_name_is_refused(tmp_path, name):
    done = run(ROOT / "deploy/build-image", name, tmp_path / "image.tar", status=2)
    assert "is not NAME:TAG" in done.stderr and not list(tmp_path.iterdir())
