"""Real jobs, and what the kernel says about them."""

import json
import os
from pathlib import Path

import pytest

from support.paths import BUILD
from support.rankwise import eventually

PROBE = BUILD / "tests" / "probe"

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def cpu_set(text):
    spans = [[int(end) for end in span.split("-")] for span in text.split(",") if span]
    return {cpu for span in spans for cpu in range(span[0], span[-1] + 1)}


def probe_lines(output):
    """What the probe's ranks printed, by rank."""
    lines = [json.loads(line) for line in output.splitlines() if line.startswith('{"rank"')]
    return sorted(lines, key=lambda line: line["rank"])


def await_ranks(rankwise, job, count):
    """The lines of a job that runs the probe, once every rank has started."""
    return eventually(
        lambda: len(lines := probe_lines(rankwise("logs", job).stdout)) == count and lines,
        f"the ranks of job {job}",
    )


def await_number(path):
    """The number that a job writes to a file."""
    return int(eventually(lambda: path.exists() and path.read_text().strip(), path))


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def parent_of(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()[1])
