"""Arrays, job files, dependencies and reruns, with real jobs."""

import pytest

from support.jobs import PROBE, probe_lines

SH = ["--launcher", "none", "--", "sh", "-c"]
UNTIL_GO = "until [ -e go ]; do sleep 0.02; done"


def states(rankwise, batch):
    return [job["state"] for job in rankwise.json("jobs", "--batch", batch)]


def test_each_member_has_its_index_and_its_log(rankwise):
    script = 'echo "$RANKWISE_ARRAY_INDEX $0 $(umask)"'
    result = rankwise("submit", "--array", "0-20:10,3", *SH, script, "shot{index}", umask=0o027)
    assert "the batch is called sh-1" in result.stderr
    rankwise("wait", "--batch", "sh-1")
    logs = [rankwise("logs", job).stdout for job in result.stdout.split()]
    assert logs == [f"{index} shot{index} 0027\n" for index in (0, 3, 10, 20)]
    listing = rankwise("jobs", "--batch", "sh-1").stdout
    assert "sh-1[10]" in listing and listing.endswith("\n4 succeeded\n")


def test_a_limit_holds_through_a_crash_of_the_coordinator(rankwise, tmp_path):
    alone = f"mkdir lock && {UNTIL_GO} && rmdir lock"
    ids = rankwise.submit("--batch", "b", "--array", "1-4%1", *SH, alone).split()
    rankwise.await_state(ids[0], "running")
    rankwise.kill("coordinator")
    rankwise("run", *SH, "true")
    assert states(rankwise, "b") == ["running"] + ["queued"] * 3
    assert "batch b runs at most 1 job at once" in rankwise.job(ids[1])["reason"]
    (tmp_path / "go").touch()
    rankwise("wait", "--batch", "b")


def test_cancelling_a_batch_starts_no_more_of_it(rankwise):
    other = rankwise.submit("--batch", "other", *SH, UNTIL_GO)
    ids = rankwise.submit("--batch", "b", "--array", "1-600%1", *SH, UNTIL_GO).split()
    assert "queued" in rankwise("down", status=1).stderr
    rankwise("cancel", "--batch", "b")
    jobs = rankwise.json("jobs", "--batch", "b")
    assert [(job["id"], job["state"]) for job in jobs] == [(job, "cancelled") for job in ids]
    assert not any(job["attempt"] for job in jobs[1:])
    assert [job["id"] for job in rankwise.json("jobs")] == [other]


def test_a_rerun_repairs_a_workflow(rankwise, tmp_path):
    shot = "echo {index} >> ran; [ {index} != 2 ] || [ -e fixed ]"
    shots = rankwise.submit("--batch", "b", "--array", "1-3%1", *SH, shot).split()
    stack = rankwise.submit("--batch", "b", "--after-batch", "b", *SH, "echo stack >> ran")
    rankwise.submit("--batch", "b", "--after", stack, *SH, "echo plot >> ran")
    assert "3 of 5 jobs did not succeed" in rankwise("wait", "--batch", "b", status=1).stderr
    rankwise("down")

    (tmp_path / "fixed").touch()
    again = rankwise("rerun", "--batch", "b").stdout.split()
    rankwise("wait", "--batch", "b")
    assert (tmp_path / "ran").read_text().split() == ["1", "2", "3", "2", "stack", "plot"]
    assert rankwise.job(again[0])["request"]["array_index"] == 2
    assert len(rankwise.json("jobs", "--batch", "b", "--all")) == 8
    assert rankwise("rerun", "--batch", "b").stdout == ""
    assert f"run again as job {again[0]}" in rankwise("rerun", shots[1], status=1).stderr
    rankwise("run", "--after", shots[1], "--after-batch", "b", *SH, "true")


def test_a_job_of_run_can_be_run_again(rankwise):
    rankwise("run", "-n", 1, "--", PROBE)
    again = rankwise("rerun", 1, 1).stdout.strip()
    rankwise("wait", again)
    assert len(probe_lines(rankwise("logs", again).stdout)) == 1


def test_after_waits_for_success(rankwise, tmp_path):
    first = rankwise.submit(*SH, f"{UNTIL_GO}; touch done")
    second = rankwise.submit("--after", first, *SH, "test -e done")
    assert rankwise.job(second)["reason"].startswith(f"needs job {first} to succeed first")
    assert "has not ended" in rankwise("rerun", first, status=1).stderr
    (tmp_path / "go").touch()
    rankwise("wait", second)
    rankwise("run", "--after", f"{first}\n{second}", *SH, "true")


def test_a_failure_ends_its_dependants_whenever_they_came(rankwise, tmp_path):
    failing = rankwise.submit("--batch", "b", *SH, f"{UNTIL_GO}; false")
    conditions = [["--after", failing], ["--after-batch", "b"]]
    jobs = [rankwise.submit(*condition, *SH, "true") for condition in conditions]
    (tmp_path / "go").touch()
    rankwise("wait", failing, status=1)
    jobs += [rankwise.submit(*condition, *SH, "true") for condition in conditions]
    for job in map(rankwise.job, jobs):
        assert (job["state"], job["attempt"]) == ("cancelled", 0)
        assert f"needed job {failing} to succeed, which failed" in job["reason"]


@pytest.mark.parametrize("mark, ending", [("", "\n"), ("\ufeff", "\r\n")])
def test_a_job_file(rankwise, tmp_path, mark, ending):
    lines = [
        "# Two stages.",
        f"--batch first -n1 {PROBE}",
        "",
        "rankwise submit --batch first --array 1-2 --launcher none -- \\",
        "    sh -c 'echo $0 > out{index}' \"a b\"  # a remark; with > in it",
        "--after-batch first --time 5m --launcher none cat out1 out2",
    ]
    (tmp_path / "jobs").write_bytes((mark + ending.join(lines)).encode())
    ids = rankwise.submit("--file", "jobs", "--time", "1h", "--batch", "last").split()
    jobs = rankwise.json("wait", *ids)
    asked = [(job["request"]["batch"], job["request"]["time_limit"]) for job in jobs]
    assert asked == [("first", 3600)] * 3 + [("last", 300)]
    assert len(probe_lines(rankwise("logs", ids[0]).stdout)) == 1
    assert rankwise("logs", ids[-1]).stdout == "a b\na b\n"


def test_comments_in_a_job_file_are_those_of_a_shell(rankwise):
    lines = ["echo a\t# it's the first", r"echo a\ #b c#d ''#e '#' f~ #g"]
    text = "\n".join(lines)
    ids = rankwise("submit", "--launcher", "none", "--file", "-", input=text).stdout.split()
    rankwise("wait", *ids)
    assert [rankwise("logs", job).stdout for job in ids] == ["a\n", "a #b c#d #e # f~\n"]


def test_one_bad_line_submits_nothing(rankwise):
    rankwise("up")
    for line, message in [
        ("-n 100000 true", "can never fit"),
        ("--time 5 true", "not a time with a unit"),
        ("no-such-program", "not found"),
        ("-n 1", "no program"),
        ("echo 'a", "a quote is left open"),
        ("echo a > out", "'>' needs a shell"),
        ('echo "$HOME"', "'$' needs a shell"),
        ("cat ~/case.in", "'~' needs a shell"),
        ("--array 3-1 true", "reversed"),
        ("--array 1-10000 true", "10000 jobs"),
        ("--after 99 true", "there is no job '99'"),
        ("--after-batch typo true", "no batch 'typo'"),
        ("--file other true", "cannot name another"),
    ]:
        text = f"true\n\n{line}\n"
        result = rankwise("submit", "--launcher", "none", "--file", "-", input=text, status=None)
        assert result.returncode != 0 and "line 3: " in result.stderr and message in result.stderr
    assert rankwise.json("jobs", "--all") == []


def test_a_batch_over_rest_is_made_once(rankwise, rest, tmp_path):
    command = {"arguments": ["echo", "{index}"], "directory": str(tmp_path), "launcher": "none"}
    batch = {"entries": [{"command": command, "array": "5-6"}], "key": "once"}
    made = (200, {"ids": ["1", "2"], "batch": "echo-1"})
    assert rest("/v1/batches", batch) == rest("/v1/batches", batch) == made
    rankwise("wait", "--batch", "echo-1")
    assert rest("/v1/batches", batch) == made
    assert len(rest("/v1/jobs?batch=echo-1")[1]["jobs"]) == 2
    assert rest("/v1/jobs/2/log")[1]["data"] == "6\n"
    for bad in {}, {"entries": [{}]}, {"entries": [{"command": command, "array": "x"}]}:
        assert rest("/v1/batches", bad)[0] == 400


def test_misuse(rankwise):
    rankwise("up")
    for command in "wait", "cancel", "rerun", "jobs":
        assert "no batch 'typo'" in rankwise(command, "--batch", "typo", status=1).stderr
    for command in "wait", "cancel", "rerun":
        assert "either" in rankwise(command, "--batch", "b", 1, status=2).stderr
        assert "missing" in rankwise(command, status=2).stderr
        assert "empty" in rankwise(command, "--batch", "", status=2).stderr
    assert "its own program" in rankwise("submit", "--file", "x", "true", status=2).stderr
    assert "lists no job" in rankwise("submit", "--file", "/dev/null", status=1).stderr
    assert "in no batch" in rankwise("submit", "--batch-limit", 2, *SH, "true", status=1).stderr
