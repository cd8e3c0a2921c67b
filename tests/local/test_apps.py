"""`rankwise apps` and `rankwise profile`."""

import signal

import pytest

from support.jobs import PROBE
from support.rankwise import eventually

RUNS = "Seconds;App;Ranks\r\n800;rtm;2\r\n00:06:50;rtm;4\r\n3m40s;rtm;8\r\n;;\r\n5;other;1\r\n"
SH = ["--launcher", "none", "--", "sh", "-c"]


def test_import_show_export_and_forget(rankwise):
    assert "4 runs of 2 apps" in rankwise("apps", "import", "-", input=RUNS).stdout
    rankwise("down")
    rankwise("up")
    curve = {point["ranks"]: point for point in rankwise.json("apps", "show", "rtm")["curve"]}
    assert {ranks: point["runs"] for ranks, point in curve.items()} == {
        1: 0,
        2: 1,
        4: 1,
        8: 1,
        16: 0,
    }
    assert [curve[ranks]["seconds"] for ranks in (2, 4, 8)] == pytest.approx([800, 410, 220], 0.1)
    assert "EFFICIENCY" in rankwise("apps", "show", "rtm").stdout
    assert "2..8" in rankwise("apps").stdout

    exported = rankwise("apps", "--json").stdout
    rankwise("apps", "forget", "rtm")
    rankwise("down")
    rankwise("up")
    assert [app["app"] for app in rankwise.json("apps")] == ["other"]
    for verb in "show", "forget":
        assert "nothing is known" in rankwise("apps", verb, "rtm", status=1).stderr
    rankwise("apps", "forget", "other")
    rankwise("apps", "import", "-", input=exported)
    assert rankwise("apps", "--json").stdout == exported


def test_imported_runs_inform_a_plan(rankwise):
    rankwise("apps", "import", "-", input="app,ranks,seconds\nrtm,1,700\nrtm,1,700\n")
    decision = rankwise.json("plan", "--app", "rtm", "-n", 1)["decision"]
    assert decision["predicted_seconds"] == pytest.approx(700, rel=0.3)


def test_a_bad_file_imports_nothing(rankwise):
    rankwise("up")
    for text, message in [
        ("app,procs,seconds\n", "line 1: no column 'ranks'"),
        ("app,ranks,seconds\n", "no run is listed"),
        ("app,ranks,seconds\na,1,5\na,0,5\n", "line 3: ranks"),
        ("app;ranks;seconds\na;1;5\na;2;2.500\n", "line 3: seconds: '2.500'"),
        (f"app,ranks,seconds\na,1,5\n{'b' * 300},1,5\n", "longer than"),
        ('[{"app": "a", "runs": [{"ranks": 1, "seconds": -1}]}]', "run 1"),
    ]:
        assert message in rankwise("apps", "import", "-", input=text, status=1).stderr
    assert rankwise.json("apps") == []


def test_profile_runs_each_size_alone(rankwise):
    alone = "mkdir lock && echo $RANKWISE_RANKS >> sizes && rmdir lock"
    app = rankwise.json("profile", "-n", "1..2", "--repeat", 2, "--app", "a", *SH, alone)
    assert (rankwise.folder / "sizes").read_text().split() == ["2", "1", "2", "1"]
    assert [run["ranks"] for run in app["runs"]] == [2, 1, 2, 1]


@pytest.mark.parametrize("program", [[PROBE], SH + ["true"]], ids=["mpi", "script"])
def test_profile_goes_up_to_every_core(rankwise, program):
    sizes = [run["ranks"] for run in rankwise.json("profile", *program)["runs"]]
    assert (sizes[0], sizes[-1]) == (rankwise.json("nodes")[0]["cores"], 1)


def test_profile_stops_at_a_failure(rankwise):
    result = rankwise("profile", "-n", "1..2", "--repeat", 3, *SH, "echo >> ran; false", status=1)
    assert "job 1 on 2 ranks: exited with status 1" in result.stderr
    assert (rankwise.folder / "ran").read_text() == "\n"
    assert rankwise.json("jobs") == []


def test_profile_refuses_what_it_would_ignore(rankwise):
    (rankwise.folder / "sweep").write_text("#!/bin/sh\n#SBATCH --array=1-3\ntrue\n")
    assert "asks for an array" in rankwise("profile", "./sweep", status=1).stderr
    assert "--batch" in rankwise("profile", "-b", "mine", "true", status=2).stderr


def test_an_interrupted_profile_leaves_no_job(rankwise):
    with rankwise.start("profile", "-n", "1..2", *SH, "touch started; sleep 600") as process:
        eventually((rankwise.folder / "started").exists)
        process.send_signal(signal.SIGINT)
        assert "interrupted" in process.communicate()[1]
    eventually(lambda: rankwise.json("jobs") == [])
