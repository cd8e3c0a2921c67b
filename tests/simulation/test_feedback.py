"""Users who react, logs on another cluster, and the study of a campaign."""

import json

import pytest

from support.simulation import chain, random_log, swf_line


def test_a_user_who_waits_less_submits_sooner(simulate):
    log = swf_line(1, 0, 100, 1, wait=500) + swf_line(2, 630, 100, 1) + swf_line(3, 640, 5, 1)
    log += swf_line(4, 650, 10, 1, user=2)
    report = simulate(log, "--cores", 4, "--flexible", 0, "--feedback")
    assert {job: ran[0] for job, ran in report["ran"].items()} == {
        "1": 0,
        "2": 130,
        "3": 140,
        "4": 650,
    }
    for policy in ("rankwise", "easy", "fcfs"):
        assert report["policies"][policy]["mean_turnaround_seconds"] == pytest.approx(215 / 4)
    assert report["policies"]["logged"]["mean_turnaround_seconds"] == pytest.approx(715 / 4)


def test_jobs_of_unknown_users_come_as_logged(simulate):
    log = swf_line(1, 0, 100, 1, wait=500, user=-1) + swf_line(2, 630, 100, 1, user=-1)
    assert simulate(log, "--cores", 4, "--feedback")["ran"]["2"][0] == 630


@pytest.mark.parametrize("cores", [3, 64, 200])
def test_scaling_keeps_the_load(simulate, cores):
    log, rigid = random_log(1, 200, 64), ("--flexible", 0, "--logged-cores", 64)

    def load(report):
        held = sum((end - start) * ranks for start, end, ranks in report["ran"].values())
        return held / report["cores"]

    scaled = simulate(log, *rigid, "--cores", cores, "--scale")
    assert scaled["jobs"] == 200
    assert load(scaled) == pytest.approx(load(simulate(log, *rigid)), rel=1e-4)


def test_a_stretch_goes_by_time_and_not_by_line(simulate):
    log = "".join(swf_line(job, 10 * job, 5, 1) for job in (4, 1, 3, 5, 2))
    assert set(simulate(log, "--cores", 1, "--skip", 1, "--jobs", 2)["ran"]) == {"2", "3"}


def test_a_study_tells_the_campaign_from_the_rest(simulate, rankwise):
    """The campaign has the cluster to itself, but for a job that needs all of it."""
    (campaign := rankwise.folder / "campaign").write_text(
        chain(2, 8000, think=100, ranks=2, most=8)
    )
    log = swf_line(1, 0, 10, 1) + swf_line(2, 4600, 50, 7, user=2)
    options = "--cores", 8, "--flexible", 0, "--study", campaign, "--study-after", "1h"
    report = simulate(log, *options)
    rigid, resizable = report["study"]["rigid"], report["study"]["resizable"]

    assert rigid == {
        "campaign_seconds": 16100,
        "campaign_core_seconds": 32000,
        "others_turnaround_seconds": (10 + 7050) / 2,
        "meanwhile_turnaround_seconds": 7050,
    }
    assert resizable["campaign_seconds"] == pytest.approx(report["ran"]["campaign-1"][1] - 3600)
    assert resizable["campaign_seconds"] < 8000
    assert resizable["meanwhile_turnaround_seconds"] < 100
    page = rankwise.folder / "study.html"
    said = rankwise("simulate", simulate.workload, *options, "--html", page).stdout
    assert "The campaign of 2 jobs takes" in said and "The campaign of 2" in page.read_text()


@pytest.mark.parametrize(
    "options, status, message",
    [
        (["--scale"], 1, "give --logged-cores"),
        (["--skip", 1], 1, "has only 1 job"),
        (["--jobs", 0], 2, "--jobs: expected 1 or more"),
        (["--study-after", "1h"], 2, "needs --study"),
        (["--study", "wide", "--policy", "easy"], 2, "easy resizes no job"),
        (["--study", "wide"], 1, "cannot run rigid on 4"),
        (["--study", "missing"], 1, "missing"),
    ],
)
def test_misuse_is_explained(simulate, rankwise, options, status, message):
    wide = {**json.loads(chain(1, 10, ranks=8, most=8)), "min_ranks": 1}
    (rankwise.folder / "wide").write_text(json.dumps(wide))
    simulate.write(swf_line(1, 0, 10, 1))
    result = rankwise("simulate", simulate.workload, "--cores", 4, *options, status=status)
    assert message in result.stderr
