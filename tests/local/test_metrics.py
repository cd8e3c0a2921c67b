"""Both daemons' metrics, the alerts and the Grafana dashboard, against a real Prometheus."""

import json
import re
import socket
import subprocess

import pytest
import yaml
from support.jobs import PROBE, await_ranks
from support.paths import ROOT
from support.ports import free_ports
from support.programs import curl, prometheus
from support.rankwise import eventually

FILES = ROOT / "deploy/helm/rankwise/files"


def promtool(*arguments, **options):
    command = [prometheus("promtool"), *arguments]
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr


def scrape(rankwise, port):
    token = (rankwise.home / "metrics-token").read_text()
    status, text = curl(f"http://127.0.0.1:{port}/metrics", token=token)
    assert status == 200
    return text


def values(text):
    samples = (line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#"))
    return {series: float(value) for series, value in samples}


@pytest.fixture
def port(rankwise):
    """The coordinator's. The next is the agent's, and the one after is free."""
    first = free_ports(3)
    rankwise("up", "--metrics-port", first)
    return first


def test_metrics_are_closed_by_default(rankwise, rest):
    assert rest("/metrics")[0] == 404 and not (rankwise.home / "metrics-token").exists()


def test_only_the_metrics_token_opens_them_and_it_opens_nothing_else(rankwise, port, rest):
    file = rankwise.home / "metrics-token"
    token = file.read_text()
    urls = [f"http://127.0.0.1:{daemon}/metrics" for daemon in (port, port + 1)]
    for wrong in (None, "", "wrong", (rankwise.home / "token").read_text()):
        assert [curl(url, token=wrong)[0] for url in urls] == [401, 401]
    assert rest("/v1/jobs", token=token)[0] == 401

    rankwise.kill("coordinator", "agent")
    rankwise("up")
    assert [curl(url, token=token)[0] for url in urls] == [200, 200]
    file.write_text("\n")
    assert [curl(urls[0], token=given)[0] for given in (token, "")] == [401, 401]


def test_a_port_that_is_taken_is_named(rankwise):
    first = free_ports(2)
    with socket.create_server(("127.0.0.1", first)):
        assert str(first) in rankwise("up", "--metrics-port", first, status=1).stderr
    assert "--metrics-port" in rankwise("up", "--metrics-port", 65535, status=2).stderr


def test_metrics_tell_what_happened(rankwise, port):
    before = values(scrape(rankwise, port))
    rankwise("run", "--launcher", "none", "false", status=1)
    rankwise("show", 99, status=1)
    running = rankwise.submit("-n", 2, PROBE, "gate")
    await_ranks(rankwise, running, 2)
    rankwise.await_state(running, "running")
    rankwise.submit("-n", 1, "true")
    rankwise.submit("-n", 1, "--after", running, "true")
    rankwise("hold", rankwise.submit("-n", 1, "true"))

    coordinator, agent = scrape(rankwise, port), scrape(rankwise, port + 1)
    expected = {
        "rankwise_jobs_submitted_total": 5,
        'rankwise_jobs_ended_total{state="failed"}': 1,
        'rankwise_jobs{state="queued"}': 3,
        'rankwise_jobs{state="running"}': 1,
        **{f'rankwise_waiting_jobs{{reason="{r}"}}': 1 for r in ("room", "condition", "held")},
        'rankwise_cores{state="held"}': 2,
        'rankwise_nodes{state="online"}': 1,
        'rankwise_job_wait_seconds_bucket{le="+Inf"}': 2,
        'rankwise_api_calls_total{method="HoldJob",result="ok"}': 1,
        'rankwise_api_calls_total{method="GetJob",result="refused"}': 1,
    }
    after = values(coordinator)
    assert {series: after[series] for series in expected} == expected
    assert after.keys() == before.keys()
    node = rankwise.json("nodes")[0]["name"]
    for name, value in [("jobs", 1), ("cores", 2), ("connected", 1)]:
        assert values(agent)[f'rankwise_node_{name}{{node="{node}"}}'] == value
    for text in (coordinator, agent):
        promtool("check", "metrics", input=text)


def test_alerts_fire_when_they_should():
    promtool("check", "rules", FILES / "alerts.yaml")
    promtool("test", "rules", ROOT / "tests/data/alerts.yaml")


def test_alerts_dashboard_and_manual_name_only_metrics_that_exist():
    sources = "".join(
        (ROOT / f).read_text()
        for f in ("agent/metrics.c", "coordinator/api/monitor.c", "coordinator/api/power.c")
    )
    defined = set(re.findall(r'"(rankwise_\w+)"', sources))
    for file in FILES.iterdir():
        used = re.findall(r"(rankwise_\w+?)(?:_bucket|_sum)?\b", file.read_text())
        assert set(used) <= defined
    listed = re.findall(r"`(rankwise_\w+)`", (ROOT / "docs/monitoring.md").read_text())
    assert set(listed) == defined | {"rankwise_build_info"}


def test_prometheus_scrapes_both_and_answers_every_panel(rankwise, port, tmp_path):
    name = 'n"1\\\\ {a="b"} 1'
    settings = rankwise.home / "up"
    settings.write_text(re.sub("node=.*", lambda _: "node=" + name, settings.read_text()))
    rankwise.kill("coordinator", "agent")
    rankwise("run", "--launcher", "none", "true")
    job = {
        "job_name": "rankwise",
        "scrape_interval": "200ms",
        "authorization": {"credentials_file": str(rankwise.home / "metrics-token")},
        "static_configs": [{"targets": [f"127.0.0.1:{port}", f"127.0.0.1:{port + 1}"]}],
    }
    config = {"scrape_configs": [job], "rule_files": [str(FILES / "alerts.yaml")]}
    (tmp_path / "prometheus.yml").write_text(yaml.dump(config))
    address = f"127.0.0.1:{port + 2}"
    command = [prometheus(), "--config.file=prometheus.yml", "--storage.tsdb.path=data"]

    def query(text):
        status, body = curl(f"http://{address}/api/v1/query", "--data-urlencode", f"query={text}")
        assert status in (0, 200, 503), body
        return json.loads(body)["data"]["result"] if status == 200 else []

    with subprocess.Popen([*command, f"--web.listen-address={address}"], cwd=tmp_path) as server:
        try:
            eventually(lambda: query("count(sum_over_time(up[1m]) > 1) == 2"), "two scrapes")
            (agent,) = query("rankwise_node_cores")
            assert agent["metric"]["node"] == name.replace("\\\\", "\\")
            for panel in json.loads((FILES / "grafana.json").read_text())["panels"]:
                for target in panel.get("targets", ()):
                    text = target["expr"].replace("$node", ".*").replace("$__rate_interval", "1m")
                    assert query(text) or panel["description"].count("Empty"), text
        finally:
            server.kill()
