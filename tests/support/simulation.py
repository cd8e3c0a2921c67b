"""Runs `rankwise simulate`, and the scripts that make workloads and check schedules."""

import csv
import json
import random
import subprocess
import sys

from support.paths import ROOT


def bench_script(name, *arguments):
    command = [sys.executable, ROOT / "tools" / "bench" / name, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def swf_line(job, submit, seconds, cores, limit=-1, wait=0, status=1, user=1, asked=-1):
    fields = [job, submit, wait, seconds, cores, -1, -1, asked, limit, -1, status, user]
    return " ".join(map(str, fields + [-1] * 6)) + "\n"


def random_log(seed, jobs, cores):
    """An SWF log that keeps the cores busy, with many ties in time."""
    rng, submit, lines = random.Random(seed), 0, []
    for job in range(1, jobs + 1):
        submit += rng.choice([0, 0, 60, 300, 900])
        seconds, size = 60 * int(100 ** rng.random()), int(cores ** rng.random())
        limit = seconds * rng.choice([1, 2, 10])
        lines.append(swf_line(job, submit, seconds, size, limit, user=rng.randrange(8)))
    return "".join(lines)


def chain(steps, seconds, think=0, ranks=1, most=1):
    """JSON Lines of one user's jobs, each of which follows the one before."""
    job = {"user": "u", "app": "campaign", "ranks": ranks, "min_ranks": 1, "max_ranks": most}
    job["truth"] = {"seconds": seconds, "parallel": 1}
    jobs = (job | {"id": step, "submit": step * (seconds + think)} for step in range(steps))
    return "".join(json.dumps(job) + "\n" for job in jobs)


class Simulator:
    def __init__(self, rankwise):
        self.rankwise = rankwise
        self.workload = rankwise.folder / "workload"
        self.schedule = rankwise.folder / "schedule.csv"

    def write(self, content):
        if isinstance(content, list):
            content = "".join(json.dumps(job) + "\n" for job in content)
        self.workload.write_bytes(content if isinstance(content, bytes) else content.encode())

    def __call__(self, content, *options):
        """The JSON report, with the schedule added as {job: (start, end, ranks)}."""
        self.write(content)
        report = self.rankwise.json(
            "simulate", self.workload, "--schedule", self.schedule, *options
        )
        with open(self.schedule, newline="") as file:
            rows = list(csv.reader(file))[1:]
        return {**report, "ran": {r[0]: (float(r[1]), float(r[2]), int(r[3])) for r in rows}}

    def error(self, content, *options):
        self.write(content)
        return self.rankwise("simulate", self.workload, *options, status=1).stderr

    def audit(self, workload, cores):
        """Checks the latest schedule against a workload in JSON Lines, and scores it."""
        self.write(workload)
        return json.loads(bench_script("audit.py", self.workload, self.schedule, "--cores", cores))
