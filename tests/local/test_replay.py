"""A log's jobs on a live coordinator. A busy machine delays them, so no time has a ceiling."""

import csv
import json
import signal
import subprocess

import pytest

from support.paths import BIN
from support.rankwise import PATIENCE, eventually
from support.simulation import chain, swf_line


def replay(rankwise, log, *options):
    """Starts one."""
    (rankwise.folder / "log").write_text(log)
    return rankwise.start("replay", "log", "--json", "--schedule", "ran.csv", *options)


def finish(rankwise, process):
    """The report, and the schedule's rows."""
    out, err = process.communicate(timeout=PATIENCE)
    assert process.returncode == 0, err
    with open(rankwise.folder / "ran.csv") as file:
        rows = [*csv.DictReader(file)]
    numbers = "start", "end", "ranks", "submit"
    return json.loads(out), [row | {key: float(row[key]) for key in numbers} for row in rows]


def replayed(rankwise):
    """The jobs that take time, unlike those that measure the overhead."""
    jobs = [job for job in rankwise.json("jobs", "--all") if job["request"]["app"] != "sleep"]
    return [job for job in jobs if any(map(float, job["command"]["arguments"][1:]))]


def await_job(rankwise, state):
    rankwise("up")
    return eventually(lambda: [j for j in replayed(rankwise) if j["state"] == state])[0]


def test_users_wait_for_their_earlier_jobs(rankwise):
    log = "; MaxProcs: 64\n" + swf_line(1, 1000, 300, 64) + swf_line(2, 1010, 100, 32, user=2)
    log += swf_line(3, 1160, 200, 8, user=2) + swf_line(4, 1170, 50, 32, user=2)
    report, rows = finish(rankwise, replay(rankwise, log, "--speed", 1000, "--flexible", 0))
    ran = {row["job"]: row for row in rows}

    assert {job: row["ranks"] for job, row in ran.items()} == {"1": 2, "2": 1, "3": 1, "4": 1}
    assert ran["1"]["end"] - ran["1"]["start"] >= 300
    assert ran["2"]["start"] >= ran["1"]["end"]
    assert ran["4"]["submit"] >= ran["3"]["submit"] >= ran["2"]["end"] + 50
    assert ran["4"]["submit"] >= ran["2"]["end"] + 60
    turnaround = sum(row["end"] - row["submit"] for row in rows) / 4
    assert report["policies"]["live"]["mean_turnaround_seconds"] == pytest.approx(turnaround, 1e-4)

    options = "--cores", 2, "--scale", "--feedback", "--flexible", 0
    simulated = rankwise.json("simulate", "log", *options)
    assert set(report) - set(simulated) == {"speed", "overhead_seconds"}
    assert report["policies"]["easy"] == simulated["policies"]["easy"]
    assert report["overhead_seconds"] > 0
    ours, plain = (each["policies"]["rankwise"]["makespan_seconds"] for each in (report, simulated))
    assert 1 <= (ours - plain) / (1000 * report["overhead_seconds"]) < 4.001


def test_nothing_is_learned_of_real_apps(rankwise):
    rankwise("run", "--app", "campaign", "--launcher", "none", "--", "true")
    before = rankwise.json("apps")
    finish(rankwise, replay(rankwise, chain(2, 1), "--logged-cores", 2, "--speed", 100))
    assert rankwise.json("apps") == before != []


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_cancels_the_replay_and_nothing_else(rankwise, how):
    own = rankwise.submit("--launcher", "none", "--", "sleep", 1000)
    log = swf_line(1, 0, 0.01, 1) + swf_line(2, 1, 9e5, 1) + swf_line(3, 1, 9e5, 1)
    process = replay(rankwise, log, "--logged-cores", 2, "--flexible", 0, "--speed", 100)
    eventually(lambda: len(replayed(rankwise)) == 3)
    process.send_signal(how)

    assert "interrupted" in process.communicate(timeout=PATIENCE)[1]
    assert process.returncode == 1
    assert [job["id"] for job in rankwise.json("jobs")] == [own]
    assert rankwise.json("apps") == []


def test_a_job_that_is_cancelled_stops_the_replay(rankwise):
    log = swf_line("7", 0, 9000, 2)
    process = replay(rankwise, log, "--logged-cores", 2)
    rankwise("cancel", await_job(rankwise, "running")["id"])
    assert "(7 in the workload)" in process.communicate(timeout=PATIENCE)[1]
    assert process.returncode == 1


def test_a_replayed_job_goes_on_at_a_new_size(rankwise):
    job = json.loads(chain(1, 9000, most=2)) | {"resizable": True}
    process = replay(rankwise, json.dumps(job), "--logged-cores", 2)
    running = await_job(rankwise, "running")
    rankwise("resize", running["id"], 3 - running["ranks"])
    assert rankwise.job(running["id"])["ranks"] == 3 - running["ranks"]
    process.terminate()
    process.communicate(timeout=PATIENCE)


def test_a_stand_in_keeps_its_progress(tmp_path):
    """Its second start would take days, if it began anew."""
    (tmp_path / "offer").write_text("2")
    env = {"RANKWISE_RESIZE": str(tmp_path), "RANKWISE_RANKS": "1"}
    command = [BIN / "rankwise-stand-in", "0", "1e6"]
    subprocess.run(command, env=env, check=True, timeout=PATIENCE)
    assert (tmp_path / "accepted").exists()
    assert 0 <= float((tmp_path / "stand-in").read_text()) < 0.001
    (tmp_path / "stand-in").write_text("0.9999999")
    subprocess.run(command, env=env, check=True, timeout=PATIENCE)


@pytest.mark.parametrize("option", ["--speed=0", "--speed=nan", "--html=no/page", "--schedule=log"])
def test_bad_options_are_refused_before_any_job(rankwise, option):
    rankwise("up")
    process = replay(rankwise, swf_line(1, 0, 9000, 1), "--logged-cores", 2, option)
    process.communicate(timeout=PATIENCE)
    assert process.returncode in (1, 2)
    assert rankwise.json("jobs", "--all") == []


def test_a_study_runs_twice(rankwise):
    (rankwise.folder / "campaign").write_text(chain(2, 100, think=10, most=2))
    options = "--logged-cores", 2, "--speed", 1000, "--study", "campaign"
    report, _ = finish(rankwise, replay(rankwise, swf_line(1, 0, 50, 1), *options))
    assert report["study"]["rigid"]["campaign_seconds"] >= 210
    requests = [job["request"] for job in rankwise.json("jobs", "--all")]
    assert [request["resizable"] for request in requests[:3]] == ["no"] * 3
    assert sorted(request["resizable"] for request in requests[3:]) == ["no", "restart", "restart"]
