"""The live view, a job's events and history, and the guards for browsers."""

import fcntl
import os
import pty
import random
import signal
import struct
import termios
from concurrent.futures import ThreadPoolExecutor

from support.rankwise import eventually


def follow(rest, view):
    """Brings a watcher's copy up to date, and returns the reply."""
    changes = rest(f"/v1/watch?timeout_seconds=0.1&cursor={view.get('cursor', '')}")[1]
    if changes["whole"]:
        view.update(jobs={}, nodes={})
    view["cursor"] = changes["cursor"]
    view["jobs"].update({job["id"]: job for job in changes["jobs"]})
    view["nodes"].update({node["name"]: node for node in changes["nodes"]})
    view["queue"] = changes["queue"]["jobs"] if changes["queue"] else view["queue"]
    return changes


def test_changes_add_up_to_the_state(rankwise, rest):
    chance, view, jobs = random.Random(1), {}, []
    for _ in range(60):
        action = chance.choice(["submit", "submit", "cancel", "hold", "release"])
        if action == "submit" or not jobs:
            jobs.append(rankwise.submit("--launcher", "none", "--", "sleep", "600"))
        else:
            rankwise(action, chance.choice(jobs), status=None)
        if chance.random() < 0.3:
            follow(rest, view)

    def agrees():
        follow(rest, view)
        truth = {job["id"]: (job["state"], job["held"]) for job in rankwise.json("jobs", "--all")}
        waiting = {job for job, (state, _) in truth.items() if state == "queued"}
        seen = {job["id"]: (job["state"], job["held"]) for job in view["jobs"].values()}
        return seen == truth and set(view["queue"]) == waiting

    eventually(agrees, "the watcher to agree with the list of jobs")


def test_only_what_changed_is_sent(rankwise, rest):
    rankwise("run", "--launcher", "none", "--", "true")
    view = {}
    assert [job["state"] for job in follow(rest, view)["jobs"]] == ["succeeded"]
    later = follow(rest, view)
    assert (later["whole"], later["jobs"], later["queue"]) == (False, [], None)
    epoch = view["cursor"].split("-")[0]
    for cursor in ["1-1", f"{epoch}-999999", "nonsense"]:
        assert follow(rest, {"cursor": cursor})["whole"]


def test_a_watcher_is_answered_when_a_job_comes(rankwise, rest):
    def await_job(cursor):
        while not (changes := rest(f"/v1/watch?cursor={cursor}")[1])["jobs"]:
            cursor = changes["cursor"]
        return changes["jobs"][0]["id"]

    with ThreadPoolExecutor() as pool:
        seen = pool.submit(await_job, rest("/v1/watch")[1]["cursor"])
        assert rankwise.submit("--launcher", "none", "--", "true") == seen.result()


def test_events_leave_out_the_environment(rankwise, rest):
    rankwise("run", "--launcher", "none", "--", "true", env={**rankwise.env, "KEY": "s3cret"})
    events = rest("/v1/jobs/1/events")[1]["events"]
    kinds = [name for event in events for name, value in event.items() if isinstance(value, dict)]
    assert kinds == ["submitted", "allocated", "started", "ended"]
    assert "s3cret" not in str(events)
    assert rest("/v1/jobs/2/events")[0] == 404


def test_history(rankwise, rest):
    node = rankwise.json("nodes")[0]["name"]
    rankwise.submit("--launcher", "none", "--", "sleep", "600")
    eventually(lambda: rest(f"/v1/history?node={node}")[1]["held_cores"][-1:] == [1])
    assert rest("/v1/history")[1]["cores"][-1] == 2
    assert rest("/v1/history?node=nowhere")[0] == 404


def test_other_sites_are_refused(rest):
    for headers, status in [
        ({"Host": "localhost:8000"}, 200),
        ({"Host": "localhost:8000", "Origin": "http://localhost:8000"}, 200),
        ({"Host": "localhost:8000", "Origin": "http://localhost:8001"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "site.example", "Origin": "http://site.example"}, 403),
        ({"Host": "localhost.site.example"}, 403),
    ]:
        assert rest("/v1/status", headers=headers)[0] == status, headers


def test_the_dashboards_token_starts_and_stops_nothing(rankwise, rest):
    token = rankwise("dashboard", "--url").stdout.strip().split("#token=")[1]
    assert rest("/v1/jobs", token=token)[0] == 200
    for path in ["/v1/jobs", "/v1/batches", "/v1/rerun", "/v1/apps/import", "/v1/stop"]:
        assert rest(path, {}, token=token)[0] == 403, path


def test_top_fits_the_terminal_and_leaves_it_as_it_was(rankwise):
    for _ in range(30):
        rankwise.submit("--launcher", "none", "--app", "a\x1b[5mb", "--", "sleep", "600")
    piped = rankwise("top").stdout
    assert piped.count(r"a\x1b[5mb") == 30 and "\x1b" not in piped

    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 20, 80, 0, 0))
    with rankwise.start("top", stdout=theirs) as top, open(ours, "rb", buffering=0) as terminal:
        os.close(theirs)
        screen = b""
        while b"more" not in screen:
            screen += terminal.read(4096)
        top.send_signal(signal.SIGINT)
        while not screen.endswith(b"\x1b[?1049l"):
            screen += terminal.read(4096)
    assert top.returncode == 0
    assert screen.split(b"\x1b[J")[1].count(b"\n") < 20
