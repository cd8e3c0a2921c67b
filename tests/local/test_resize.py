"""Growing and shrinking jobs that run."""

import os
import re
import shutil
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from support.jobs import await_number, cpu_set, is_alive, probe_lines
from support.paths import BIN, BUILD, ROOT
from support.rankwise import PATIENCE, eventually

ELASTIC = BUILD / "tests" / "elastic"

# It accepts once "accept" exists, and then exits with the status in "exit" once that does.
SAVER = """
echo "started on $RANKWISE_RANKS ${RANKWISE_RESIZED:-0} $(grep Cpus_allowed_list /proc/self/status)"
echo 0.5 >"$RANKWISE_RESIZE/progress"
until [ -e gate ]; do
    if [ -e accept ] && mv "$RANKWISE_RESIZE/offer" "$RANKWISE_RESIZE/accepted" 2>/dev/null; then
        echo $$ >saving
        until [ -s exit ]; do sleep 0.02; done
        exit "$(cat exit)"
    fi
    sleep 0.02
done
"""


@contextmanager
def one_core_left(rankwise):
    blocker = rankwise.submit("--launcher", "none", "sleep", "600")
    yield
    rankwise("cancel", blocker)


def hold_when_running(rankwise, job):
    rankwise.await_state(job, "running")
    rankwise("hold", job)


def start(rankwise, way, *words):
    """A job that runs, and is held at one rank."""
    with one_core_left(rankwise):
        job = rankwise.submit("-n", "1..2", "--resizable", way, *words)
        hold_when_running(rankwise, job)
    return job


def start_saver(rankwise, *options):
    return start(rankwise, "restart", *options, "--launcher", "none", "sh", "-c", SAVER)


def start_saver_on_two(rankwise):
    job = start_saver(rankwise)
    let_it_save(rankwise.folder)
    rankwise("resize", job, 2)
    for name in ("exit", "saving"):
        (rankwise.folder / name).unlink()
    return job


def let_it_save(folder, status=0):
    (folder / "accept").touch()
    (folder / "exit").write_text(str(status))


def finish(rankwise, job):
    (rankwise.folder / "gate").touch()
    rankwise("wait", job)
    return rankwise("logs", job).stdout


def free_cores(rankwise):
    return rankwise.json("nodes")[0]["free_cores"]


def await_offer(rankwise):
    return eventually(
        lambda: next(rankwise.home.glob("tasks/*/job/resize/offer"), None), "the offer"
    )


def await_answer(rankwise, job):
    return eventually(
        lambda: (last := rankwise.job(job)["resizes"][-1])["end_time"] and last, "the answer"
    )


def test_new_ranks_are_bound_and_get_the_data(rankwise):
    job = start(rankwise, "memory", ELASTIC, 100003, "gate")
    seen = eventually(lambda: probe_lines(rankwise("logs", job).stdout))
    for ranks in (2, 1, 2):
        rankwise("resize", job, ranks)
        new = eventually(
            lambda: len(
                lines := [x for x in probe_lines(rankwise("logs", job).stdout) if x not in seen]
            )
            == ranks
            and lines
        )
        assert [(line["ranks"], line["told"]) for line in new] == [(ranks, ranks)] * ranks
        planned = [cpu_set(binding["cpus"]) for binding in rankwise.job(job)["placement"]]
        assert [os.sched_getaffinity(line["pid"]) for line in new] == planned
        assert [set(line["cpus"]) for line in new] == planned
        assert free_cores(rankwise) == 2 - ranks
        eventually(lambda: not any(is_alive(line["pid"]) for line in seen), "old ranks to end")
        seen += new
    eventually(lambda: rankwise.job(job)["progress"] == 0.25, "its progress")
    assert finish(rankwise, job).endswith("0 wrong after 4 worlds\n")
    assert len(re.findall(r"\d to \d +asked for +paused for", rankwise("show", job).stdout)) == 3


def test_the_scheduler_shrinks_a_job_for_one_that_waits(rankwise):
    job = start(rankwise, "memory", ELASTIC, 100003, "gate")
    rankwise("resize", job, 2)
    other = rankwise.submit("--launcher", "none", "true")
    assert rankwise.job(other)["state"] == "queued"
    rankwise("release", job)
    rankwise("wait", other)
    shrink = rankwise.job(job)["resizes"][1]
    assert (shrink["to_ranks"], shrink["reason"]) == (1, f"to make room for job {other}")
    assert shrink["end_time"] <= rankwise.job(other)["start_time"]
    assert re.search(r"\b0 wrong after \d worlds", finish(rankwise, job))


def test_the_seismic_image_is_that_of_an_undisturbed_run(rankwise, tmp_path):
    seismic = [BIN / "rankwise-seismic", "--width", "128", "--shots", "300", "--output"]
    job = start(rankwise, "memory", *seismic, "resized.pgm")
    for ranks in (2, 1, 2, 1):
        rankwise("resize", job, ranks)
    mpirun = ["mpirun.openmpi", "--allow-run-as-root", "--bind-to", "none", "-n", "1"]
    subprocess.run([*mpirun, *seismic, tmp_path / "plain.pgm"], check=True)
    rankwise("wait", job)
    assert (tmp_path / "resized.pgm").read_bytes() == (tmp_path / "plain.pgm").read_bytes()


def test_ranks_that_disagree_on_the_data_leave_the_job_as_it_was(rankwise, tmp_path):
    (tmp_path / "count").write_text("1000")
    job = start(rankwise, "memory", ELASTIC, "@count", "gate")
    eventually(lambda: probe_lines(rankwise("logs", job).stdout))
    (tmp_path / "count").write_text("2000")
    assert "disagreed" in rankwise("resize", job, 2, status=1).stderr
    assert free_cores(rankwise) == 1
    (tmp_path / "count").write_text("1000")
    rankwise("resize", job, 2)
    assert finish(rankwise, job).endswith("0 wrong after 2 worlds\n")


def test_a_program_that_is_gone_is_not_started_again(rankwise, tmp_path):
    job = start(rankwise, "memory", shutil.copy(ELASTIC, tmp_path), 10, "gate")
    eventually(lambda: probe_lines(rankwise("logs", job).stdout))
    (tmp_path / "elastic").unlink()
    assert "cannot start" in rankwise("resize", job, 2, status=1).stderr
    assert finish(rankwise, job).endswith("0 wrong after 1 worlds\n")


@pytest.mark.parametrize("victim", ["coordinator", "agent"])
def test_a_daemon_is_killed_in_the_middle_of_a_resize_in_memory(rankwise, victim):
    job = start(rankwise, "memory", ELASTIC, 100003, "gate")
    pid = eventually(lambda: probe_lines(rankwise("logs", job).stdout))[0]["pid"]
    os.kill(pid, signal.SIGSTOP)
    with rankwise.start("resize", job, 2) as asking:
        await_offer(rankwise)
        asking.kill()
    rankwise.kill(victim)
    os.kill(pid, signal.SIGCONT)
    eventually(lambda: not is_alive(pid), "the old rank to hand over")
    assert await_answer(rankwise, job)["refusal"] == ""
    assert (rankwise.job(job)["ranks"], free_cores(rankwise)) == (2, 0)
    rankwise("resize", job, 1)
    assert finish(rankwise, job).endswith("0 wrong after 3 worlds\n")


def test_a_fortran_program_built_with_cmake(rankwise, tmp_path):
    source = ROOT / "tests/programs/library"
    subprocess.run(["cmake", source, f"-DCMAKE_PREFIX_PATH={BUILD}"], cwd=tmp_path, check=True)
    subprocess.run(["cmake", "--build", tmp_path], check=True)
    job = start(rankwise, "memory", "./counter")
    rankwise("resize", job, 2)
    assert finish(rankwise, job) == "501501 from 1 to 2\n"


def test_a_program_built_with_pkg_config_runs_without_rankwise(tmp_path):
    source = ROOT / "tests/programs/elastic.c"
    script = f"cc -D_GNU_SOURCE {source} $(pkg-config --cflags --libs rankwise) && ./a.out 10 ."
    env = {**os.environ, "PKG_CONFIG_PATH": str(BUILD / "lib/pkgconfig")}
    out = subprocess.check_output(script, shell=True, cwd=tmp_path, env=env, text=True)
    assert out.endswith("0 wrong after 1 worlds\n")


def test_lammps_goes_on_from_the_step_where_it_stopped(rankwise, tmp_path):
    shutil.copytree(ROOT / "deploy/examples/lammps", tmp_path, dirs_exist_ok=True)
    melt = ["lmp", "-in", "melt.lmp", "-log", "none", "-var", "cells", "4"]
    job = start(rankwise, "restart", *melt, "-var", "last_step", "1000000000")
    for ranks in (2, 1, 2):
        rankwise("resize", job, ranks)
    log = eventually(lambda: (out := rankwise("logs", job).stdout).count("Loop time") >= 6 and out)
    rankwise("cancel", job)

    starts = log.split("LAMMPS (")[1:4]
    assert [re.search(r"on (\d) procs", start)[1] for start in starts] == ["1", "2", "1"]
    rows = [re.findall(r"^ +(\d+) +([\d.]+) +(-[\d.]+) ", start, re.M) for start in starts]
    for before, after in zip(rows, rows[1:]):
        assert int(after[0][0]) > int(before[0][0])
        assert list(map(float, after[0])) == pytest.approx(list(map(float, before[-1])), rel=1e-6)


def test_cores_change_hands_only_once_the_job_has_let_go(rankwise, tmp_path):
    job = start_saver_on_two(rankwise)
    waiting = rankwise.submit("--launcher", "none", "sleep", "600")
    with rankwise.start("resize", job, 1) as asking:
        await_number(tmp_path / "saving")
        assert "under way" in rankwise("show", job).stdout
        assert rankwise.job(waiting)["state"] == "queued"
        let_it_save(tmp_path)
        assert "from 2 to 1 rank" in asking.communicate(timeout=PATIENCE)[0]
    given = rankwise.await_state(waiting, "running")["placement"][0]["cpus"]
    kept = rankwise.job(job)["placement"][0]["cpus"]
    assert not cpu_set(given) & cpu_set(kept)
    assert "room for 0 more" in rankwise("resize", job, 2, status=1).stderr
    assert finish(rankwise, job).split()[-4:] == ["1", "1", "Cpus_allowed_list:", kept]


def test_a_job_that_does_not_answer_keeps_its_size(rankwise):
    job = start_saver(rankwise, "--resize-deadline", "1s")
    assert "did not answer within 1" in rankwise("resize", job, 2, status=1).stderr
    assert not any(rankwise.home.glob("tasks/*/job/resize/offer"))
    assert free_cores(rankwise) == 1
    for cgroup in rankwise.home.glob("tasks/*/cgroup"):
        cpus = Path(cgroup, "cpuset.cpus").read_text().strip()
        assert cpus == rankwise.job(job)["placement"][0]["cpus"]
    assert finish(rankwise, job).count("started on") == 1


def test_both_daemons_are_killed_while_a_job_saves(rankwise, tmp_path):
    job = start_saver_on_two(rankwise)
    with rankwise.start("resize", job, 1) as asking:
        pid = await_number(tmp_path / "saving")
        asking.kill()
    rankwise.kill("coordinator", "agent")
    let_it_save(tmp_path)
    eventually(lambda: not is_alive(pid), "the program to exit")
    assert await_answer(rankwise, job)["refusal"] == ""
    assert (rankwise.job(job)["ranks"], free_cores(rankwise)) == (1, 1)
    assert finish(rankwise, job).splitlines()[-1].startswith("started on 1 1")


@pytest.mark.parametrize("ending", ["failed", "cancelled"])
def test_a_job_that_ends_while_it_saves_is_not_started_again(rankwise, tmp_path, ending):
    job = start_saver(rankwise)
    (tmp_path / "accept").touch()
    with rankwise.start("resize", job, 2) as asking:
        await_number(tmp_path / "saving")
        let_it_save(tmp_path, 7) if ending == "failed" else rankwise("cancel", job)
        assert "ended first" in asking.communicate(timeout=PATIENCE)[1]
    assert (rankwise.job(job)["state"], free_cores(rankwise)) == (ending, 2)


def test_run_keeps_its_streams_over_a_restart(rankwise, tmp_path):
    let_it_save(tmp_path)
    (tmp_path / "job.sh").write_text(f"#!/bin/sh{SAVER}exit 3")  # a script need not be executable
    options = ["-n", "1..2", "--resizable", "restart", "--launcher", "none"]
    with one_core_left(rankwise):
        run = rankwise.start("run", *options, "job.sh")
        assert run.stdout.readline().startswith("started on 1 0")
        hold_when_running(rankwise, 2)
    with run:
        rankwise("resize", 2, 2)
        assert run.stdout.readline().startswith("started on 2 1")
        (tmp_path / "gate").touch()
        assert run.wait(PATIENCE) == 3


def test_a_job_can_be_held_at_its_size_right_after_submission(rankwise):
    job = rankwise.submit("-n", 1, "--resizable", "restart", "--launcher", "none", "sleep", 600)
    rankwise("resize", job, 1)
    assert rankwise.job(job)["size_held"]


def test_what_cannot_be_resized(rankwise, rest):
    fixed = rankwise.submit("--launcher", "none", "sleep", "600")
    job = rankwise.submit("-n", "1..2", "--resizable", "memory", "--launcher", "none", "sleep", 600)
    hold_when_running(rankwise, job)
    assert "not submitted as resizable" in rankwise("resize", fixed, 2, status=1).stderr
    assert "3 is not among its sizes, 1..2" in rankwise("resize", job, 3, status=1).stderr
    assert "99" in rankwise("resize", 99, 1, status=1).stderr
    rankwise("resize", job, "many", status=2)
    assert rest(f"/v1/jobs/{job}/resize", {"ranks": 0})[0] == 400
    rankwise("cancel", fixed)
    assert "it has ended" in rankwise("resize", fixed, 2, status=1).stderr
    assert "needs Open MPI" in rankwise("resize", job, 2, status=1).stderr
    rankwise("release", job)
    assert not rankwise.job(job)["size_held"]
