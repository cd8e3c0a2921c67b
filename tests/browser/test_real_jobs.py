"""The dashboard on a real coordinator, with real jobs."""

import os
import signal

from selenium.webdriver import ActionChains, Keys

from support.jobs import PROBE
from support.rankwise import eventually

MARKUP = "<img src=x onerror=alert(1)>"


def fill_machine(rankwise):
    cores = rankwise.json("nodes")[0]["cores"]
    job = rankwise.submit("-n", cores, "--launcher", "none", "--time", "1h", "--", "sleep", "600")
    rankwise.await_state(job, "running")
    return job


def test_a_job_from_the_queue_to_its_end(rankwise, live):
    live.find(".empty", "No job is waiting")
    first = fill_machine(rankwise)
    second = rankwise.submit("-n", "1", "--app", "probe", "--", PROBE)
    live.find(".stat", "100%")
    live.find(".queue li p", "needs 1 core")
    live.find(".queue li .when", "in ~")

    live.go(f"jobs/{first}")
    live.find(".cores.lit")
    live.click("button", "Cancel")
    live.click("dialog button", "Go back")
    assert rankwise.job(first)["state"] == "running"
    live.click("button", "Cancel")
    live.click("dialog button", "Cancel the job")
    live.find("h1 .badge", "cancelled")

    live.go(f"jobs/{second}")
    live.find("h1 .badge", "succeeded")
    live.find(".log", '{"rank"')
    live.find(".events li", "Succeeded")
    job = rankwise.job(second)
    live.find("[aria-label='Why this size']", job["decision"]["why_size"])
    live.find("[aria-label='Why this place']", job["decision"]["why_place"])
    rank = job["placement"][0]
    assert live.texts("details td") == ["0", rank["node"], rank["cpus"], rank["mems"]]

    live.click(".facts a", "probe")
    live.find("h1", "learned from 1 run")
    live.find("[aria-label='Scaling curve'] canvas")
    live.go("timeline")
    live.find(".run.succeeded", f"Job {second} probe")


def test_hold_priority_and_drain(rankwise, live):
    live.go("nodes")
    live.click("button", "Drain")
    live.click("dialog button[type=submit]")
    live.find(".badge", "drained")
    job = rankwise.submit("--launcher", "none", "--", "true")

    live.go(f"jobs/{job}")
    live.find(".reason", "drained")
    live.click("button", "Hold")
    live.find("h1 .badge", "held")
    live.click("button", "Priority")
    live.find("dialog[open] input").send_keys(Keys.CONTROL, "a", Keys.NULL, "-7", Keys.ENTER)
    live.find(".events li", "Priority set to -7")

    live.go("nodes")
    live.click("button", "Resume")
    live.find(".badge", "online")
    assert rankwise.job(job)["state"] == "queued"
    live.go("jobs")
    live.click("button", "Release")
    live.find("td .badge", "succeeded")


def test_names_arguments_and_logs_stay_text(rankwise, live):
    script = r'printf "%s \033[31mred\033[0m \377\n" "$0"; exec sleep 600'
    app = MARKUP + "/?#%"
    job = rankwise.submit("--launcher", "none", "--app", app, "--", "sh", "-c", script, MARKUP)
    rankwise.await_state(job, "running")
    for route, selector in [("jobs", "td"), ("map", ".picks"), ("timeline", ".run title")]:
        live.go(route)
        live.find(selector, app)
        assert live.texts("main img") == []
    live.go("map")
    corner = live.find(".tile svg .cores[style*=oklch]")
    ActionChains(live.driver).move_to_element(corner).perform()
    live.find(".tip", app)

    live.go(f"jobs/{job}")
    live.find(".log", f"{MARKUP} red \ufffd")
    live.find(".facts code", MARKUP)
    live.click(".facts a", app)
    live.find("h1 bdi", app)
    assert live.texts("main img") == []


def test_stale_and_absent_data_look_so(rankwise, live):
    coordinator = rankwise.daemon("coordinator")
    os.kill(coordinator, signal.SIGSTOP)
    try:
        live.find(".alarm", "does not answer")
        live.find("main.stale .tile")
    finally:
        os.kill(coordinator, signal.SIGCONT)
    live.find("main.live")

    os.kill(rankwise.daemon("agent"), signal.SIGKILL)
    live.find(".tile.offline")
    live.go("nodes")
    live.find("td .absent", "no recent sample")
    live.find("td .absent", "not measured")


def test_the_token(rankwise, page):
    url = rankwise("dashboard", "--url").stdout.strip()
    address, token = url.split("#token=")
    page.open(address + "#token=wrong")
    page.find(".sign-in input").send_keys(token, Keys.ENTER)
    page.find(".link.live")

    page.open(url)
    page.find(".link.live")
    assert token not in page.driver.current_url
    page.open(address)
    page.find(".link.live")
    loaded = page.run("return performance.getEntriesByType('resource').map((one) => one.name)")
    assert loaded and all(name.startswith(address) and token not in name for name in loaded)


def test_the_browser_is_opened_without_the_token_on_its_command_line(rankwise, page, tmp_path):
    opener, asked = tmp_path / "xdg-open", tmp_path / "asked"
    opener.write_text(f'#!/bin/sh\necho "$@" >{asked}\n')
    opener.chmod(0o755)
    url = rankwise("dashboard", env={**rankwise.env, "PATH": str(tmp_path)}).stdout
    argument = eventually(lambda: asked.exists() and asked.read_text().strip())
    assert url.split("#token=")[1].strip() not in argument
    assert os.stat(argument).st_mode & 0o077 == 0
    page.open(f"file://{argument}")
    page.find(".link.live")
