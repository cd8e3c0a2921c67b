"""Logs as people really have them."""

import gzip
import random
from datetime import datetime, timedelta, timezone

import pytest

from support.simulation import random_log, swf_line

BASE = datetime(2024, 2, 28, tzinfo=timezone.utc)
FIXED = ["--cores", 64, "--flexible", 0]


def left_out(report):
    return {why: count for why, count in report["left_out"].items() if count}


def date(seconds):
    return (BASE + timedelta(seconds=seconds)).strftime("%Y-%m-%dT%H:%M:%S")


def span(seconds):
    days, rest = divmod(seconds, 86400)
    return f"{days}-" * (days > 0) + f"{rest // 3600:02}:{rest // 60 % 60:02}:{rest % 60:02}"


def sacct_record(rng, job, submit, seconds, cores, limit):
    start = submit + rng.randrange(1000)
    return {
        **dict.fromkeys(["JobID", "JobIDRaw"], job),
        **dict.fromkeys(["AllocCPUS", "NCPUS", "ReqCPUS"], cores),
        "AllocTRES": f"billing=1,cpu={cores},mem=2G",
        "Submit": date(submit),
        "Start": date(start),
        "End": date(start + seconds),
        "Elapsed": span(seconds),
        "ElapsedRaw": seconds,
        "Timelimit": span(limit),
        "TimelimitRaw": limit // 60,
        "State": rng.choice(["COMPLETED", "CANCELLED by 12", "TIMEOUT"]),
        "JobName": rng.choice(["rtm", "a|b", 'say "hi", twice', ""]),
    }


def random_columns(rng):
    columns = ["Submit", "State", "JobName", rng.choice(["JobID", "JobIDRaw"])]
    columns += [rng.choice(["AllocCPUS", "NCPUS", "ReqCPUS", "AllocTRES"])]
    columns += [rng.choice(["Timelimit", "TimelimitRaw"])]
    columns += rng.choice([["Elapsed"], ["ElapsedRaw"], ["Start", "End"]])
    return rng.sample(columns, len(columns))


def as_table(rows, style):
    if style == "aligned":
        rows.insert(1, ["-" * 30] * len(rows[0]))
        return ["".join(f"{cell:>30} " for cell in row) for row in rows]
    if style == "csv":
        return [",".join('"' + str(cell).replace('"', '""') + '"' for cell in row) for row in rows]
    return ["|".join(map(str, row)) + "|" * (style == "parsable") for row in rows]


def as_saved(rng, lines):
    ending = rng.choice(["\n", "\r\n", "\r", "\n\n"])
    data = (rng.choice(["", "\ufeff"]) + ending.join(lines) + rng.choice(["", ending])).encode()
    return gzip.compress(data) if rng.random() < 0.3 else data


@pytest.mark.parametrize("seed", range(24))
def test_every_form_of_one_log_gives_one_schedule(simulate, seed):
    rng = random.Random(seed)
    jobs = [
        (
            i,
            i * 3000,
            seconds := rng.randint(1, 150000),
            rng.randint(1, 64),
            seconds // 60 * 120 + 60,
        )
        for i in range(40)
    ]
    clean = simulate("".join(swf_line(*job) for job in jobs), *FIXED, "--policy", "easy")["ran"]
    rng.shuffle(jobs)
    untidy = as_saved(rng, ["; Note", *(" \t" + swf_line(*job)[:-1] for job in jobs)])
    assert simulate(untidy, *FIXED, "--policy", "easy")["ran"] == clean

    columns, records = random_columns(rng), [sacct_record(rng, *job) for job in jobs]
    rows = [columns, *([record[column] for column in columns] for record in records)]
    style = ["parsable", "parsable2", "aligned", "csv"][seed % 4]
    ran = simulate(as_saved(rng, as_table(rows, style)), *FIXED, "--policy", "easy")["ran"]
    zero = BASE.timestamp()
    assert {job: (a - zero, b - zero, ranks) for job, (a, b, ranks) in ran.items()} == clean


def test_what_is_left_out_of_an_swf_log(simulate):
    lines = [
        swf_line(1, 0, 100, 4),
        swf_line(1, 0, 100, 4),
        swf_line(1, 0, 60, 4, status=2),
        swf_line(2, 0, -1, -1, status=5),
        swf_line(3, 0, 30, -1, status=5, asked=8),
        swf_line(4, 0, 30, 2, status=5),
        swf_line(5, 0, 0, 4),
        swf_line(6, 0, 10, -1),
        swf_line(7, 0, 10, -1, asked=8),
        swf_line(8, -1, 10, 4),
        swf_line(9, 0, 10, 65),
    ]
    report = simulate("".join(lines), *FIXED)
    assert report["ran"] == {"1": (0, 100, 4), "4": (0, 30, 2), "7": (0, 10, 8)}
    once = ["repeated", "step", "no_run_time", "no_cores", "no_submit_time", "too_large"]
    assert left_out(report) == {**dict.fromkeys(once, 1), "never_started": 2}


def test_what_is_left_out_of_sacct_output(simulate):
    header = "JobID|Submit|Eligible|Start|End|Timelimit|AllocCPUS\n"
    text = f"""{header}1_0|1700000100|1700000100|1700000110|1700000150|UNLIMITED|2K
1_0.batch|1700000110|1700000110|1700000110|1700000150||4
1_0.extern|1700000110|1700000110|1700000110|1700000150||4
2|1700000100|1700000500|1700000500|1700000560|Partition_Limit|2
3|1700000100|Unknown|None|1700000120|10:00|0
4_[1-9%2]|1700000100|1700000100|Unknown|Unknown|10:00|1
5|1700000100|1700000100|1700000130|Unknown|10:00|1
6|1700000100|1700000100|1700000130|1700000130|10:00|1
{header}2|1700000100|1700000500|1700000500|1700000560|Partition_Limit|2
"""
    report = simulate(text, "--cores", 4096, "--flexible", 0)
    assert report["ran"] == {
        "1_0": (1700000100, 1700000140, 2048),
        "2": (1700000500, 1700000560, 2),
    }
    assert left_out(report) == dict(
        step=2, never_started=2, unfinished=1, no_run_time=1, repeated=1
    )
    assert report["jobs_without_limit"] == 2
    assert report["policies"]["logged"]["mean_wait_seconds"] == 5


GOOD = '{"id": 1, "submit": 0, "ranks": 2, "truth": {"seconds": 5}}\n'
SACCT = "JobID|Submit|Elapsed|NCPUS\n"
BROKEN = [
    ("", "the file is empty"),
    ("; only a header\n", "no job to simulate"),
    (swf_line(1, 0, 9, 99), "no job to simulate; records left out: 1 larger than the cluster"),
    (";\r\n\r\n" + swf_line(1, 0, 9, 1) + "2 5 0 9", "line 4: 4 fields, but a job in SWF has 18"),
    (swf_line(1, 0, "1,5", 1), "line 1: field 4: '1,5' is not a number"),
    (swf_line(1, "nan", 9, 1), "line 1: field 2"),
    (gzip.compress(random_log(1, 500, 8).encode())[:-99], "gzip data is damaged or cut short"),
    (swf_line(1, 0, 9, 1).encode("utf-16"), "UTF-16"),
    ("JobID|JobName|AllocCPUS|State\n", "line 1: no column Submit; export with sacct"),
    ("7|2024-03-01T10:00:00|01:00:00|4\n", "sacct output with its header"),
    (SACCT + "7|01/02/2024 10:00|01:00:00|4\n", "line 2: Submit: '01/02/2024 10:00' is not"),
    (SACCT + "7|45352.41|01:00:00|4\n", "line 2: Submit: '45352.41' is not"),
    (SACCT + "7|2024-03-01T10:00:00|90|4\n", "line 2: Elapsed: '90' is not a span"),
    (SACCT + "7|2024-03-01T10:00:00|01:00\n", "line 2: 3 fields, but the header has 4"),
    ("[" + GOOD + "]", "JSON Lines with one job a line"),
    (GOOD + GOOD[:30], "line 2: expected a JSON object"),
    (GOOD + GOOD, "line 2: id: '1' is taken"),
    (GOOD.replace('"submit": 0,', ""), "line 1: submit: missing"),
    (GOOD.replace("2", '"2"'), "line 1: ranks: expected a whole number"),
    (GOOD.replace("2", '2, "min_ranks": 3'), "ranks: 2 lies outside 3..2"),
    (GOOD.replace("2", '2, "max_ranks": 3'), "truth: parallel: missing"),
    (GOOD.replace("5", "-5"), "truth: seconds: expected a number"),
]


@pytest.mark.parametrize("content, message", BROKEN, ids=[message for _, message in BROKEN])
def test_a_broken_file_is_named_with_its_cause(simulate, content, message):
    assert message in simulate.error(content, "--cores", 8)
