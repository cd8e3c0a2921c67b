"""A power budget through the real daemons, on a made-up processor of two cores."""

import pytest
from support.power import CAP, ZONE, RaplMachine
from support.rankwise import eventually

SLEEP = "--launcher", "none", "--", "sleep", "600"


class Processor(RaplMachine):
    """Draws 20 W idle, and up to its limit while other programs keep it busy."""

    def __init__(self, root, cpus):
        window = f"{ZONE}/constraint_0_time_window_us"
        super().__init__(root, cpus, {f"{ZONE}/enabled": "1", window: "1000000", CAP: "100000000"})

    def limit(self):
        return int(self.read(CAP) or 0) / 1e6

    def watts(self):
        return self.limit() if self.busy else 20

    def tick(self):
        super().tick()
        self.count_energy()


@pytest.fixture
def processor(rankwise, two_cores, tmp_path):
    made_up = Processor(tmp_path / "root", sorted(two_cores[0] | two_cores[1]))
    rankwise.env["RANKWISE_SYSROOT"] = str(made_up.root)
    yield made_up
    made_up.stop()


def test_a_budget_admits_jobs_caps_the_node_and_spares_others(rankwise, processor):
    def node():
        return rankwise.json("power")["nodes"][0]

    rankwise("up", "--power-budget", "45W")
    eventually(lambda: node()["control"] == "caps" and node()["watts"] < 25, "an idle node")
    assert " W" in rankwise("nodes").stdout
    first = rankwise.submit("-n", "1", *SLEEP)
    eventually(lambda: 40 <= processor.limit() <= 45, "a cap")

    rankwise("power", "--power-budget", "41W")
    second = rankwise.submit("-n", "1", *SLEEP)
    assert "waits for power: it needs about" in rankwise.job(second)["reason"]
    assert "can never fit the power budget" in rankwise("submit", "-n2", *SLEEP, status=3).stderr
    rankwise("power", "--power-budget", "70W")
    rankwise.await_state(second, "running")
    eventually(lambda: 65 <= processor.limit() <= 70, "a higher cap")

    rankwise.kill("coordinator")
    assert 65 <= processor.limit() <= 70
    assert rankwise.json("power")["settings"]["budget_watts"] == 70

    processor.busy = True
    eventually(lambda: processor.limit() == 100 and node()["control"] == "shared", "no cap")
    rankwise("power", "--cap-others", "yes")
    eventually(lambda: 0 < processor.limit() <= 70, "a cap on others")
    eventually(lambda: "Energy" in rankwise("show", first).stdout)

    rankwise("cancel", first, second)
    assert rankwise.await_state(first, "cancelled")["energy"]["joules"] > 0
    eventually(lambda: processor.limit() == 100, "the limit as it was")


def test_settings_are_checked_and_amended(rankwise):
    rankwise("up", "--node-power-budget", "2kW,n7=300W", "--default-slowdown", "5%")
    for option, value, cause in [
        ("--power-budget", "400", "such as 400W"),
        ("--node-power-budget", "n1=", "such as 400W"),
        ("--cap-others", "maybe", "yes or no"),
        ("--default-slowdown", "5", "from 0% to 100%"),
    ]:
        assert cause in rankwise("power", option, value, status=2).stderr
    assert "no node of that name" in rankwise("power").stderr
    settings = rankwise.json("power", "--node-power-budget", "n7=none")["settings"]
    assert settings["node_budgets"] == [{"node": "", "watts": 2000}]
    assert settings["allowed_slowdown"] == 0.05
