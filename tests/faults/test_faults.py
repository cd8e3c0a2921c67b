"""Runs the fault simulation, which checks its own invariants. world.h describes it."""

import json
import subprocess

from support.paths import BUILD


def simulate(*arguments):
    command = [BUILD / "tests/faults", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_no_promise_is_broken_in_a_storm_of_every_fault():
    runs = simulate("--seeds", 10, "--jobs", 1000)
    for name in runs[0]:
        assert sum(run[name] for run in runs) >= 10, name


def test_a_seed_repeats_its_run():
    first, second = simulate("--seed", 11, "--seeds", 2, "--jobs", 500)
    assert simulate("--seed", 12, "--jobs", 500) == [second]
    assert first["digest"] != second["digest"]


def test_each_disk_operation_fails_in_turn_and_each_is_the_last():
    (run,) = simulate("--in-turn", "--jobs", 3)
    assert run["faults"] == 4 * run["operations"] > 400
