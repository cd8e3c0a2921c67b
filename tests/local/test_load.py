"""A small run of tools/bench/scale, for what happens and not for how fast."""

import json
import subprocess

from support.paths import ROOT


def test_agents_run_jobs_and_come_back_to_a_coordinator_that_was_killed():
    sizes = ["--agents=45", "--jobs=300", "--seconds=1", "--pace=100", "--json"]
    found = json.loads(subprocess.check_output([ROOT / "tools/bench/scale", *sizes]))
    assert found["lost"] == 0
    assert sum(starts for _, _, starts, _, _ in found["restored"]) > 0
    _, _, _, running, waiting = found["restored"][0]
    assert running > 0 and waiting > 100
    assert not found["complaints"]
