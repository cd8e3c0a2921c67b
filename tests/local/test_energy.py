"""Energy, caps and their undoing, with real daemons and jobs on a made-up /sys."""

import http.server
import os
import re
import signal
import subprocess
import threading
import time

import pytest
from support.paths import BIN
from support.power import ZONE, PoweredMachine
from support.rankwise import eventually

SCRIPT = ["--launcher", "none", "--"]
# Its pace does not depend on the cap.
REPORTER = """
import os, time
start = time.time()
while not os.path.exists("stop"):
    with open(draft := os.environ["RANKWISE_PROGRESS"] + ".new", "w") as file:
        print(((now := time.time()) - start + 1) / 1000, file=file)
    os.utime(draft, (now, now))
    os.rename(draft, os.environ["RANKWISE_PROGRESS"])
    while time.time() < now + 0.1:
        pass
"""


@pytest.fixture
def machine(rankwise, two_cores, tmp_path):
    made_up = PoweredMachine(tmp_path / "root", sorted(two_cores[0] | two_cores[1]))
    rankwise.env["RANKWISE_SYSROOT"] = str(made_up.root)
    yield made_up
    made_up.stop()


def test_energy_mode_caps_only_a_job_whose_progress_it_sees(rankwise, machine):
    assert "percentage" in rankwise("run", "--slowdown", "10", "true", status=2).stderr
    rankwise("up", "--default-slowdown", "50%")
    silent = rankwise.submit(*SCRIPT, "sleep", 600)
    eventually(lambda: "it reports no progress" in rankwise("show", silent).stdout)
    assert machine.is_untouched()
    assert "package caps, and frequency" in rankwise("doctor").stdout
    rankwise("cancel", silent)

    job = rankwise.submit("-n", 2, "--slowdown", "40%", *SCRIPT, "/usr/bin/python3", "-c", REPORTER)
    eventually(lambda: 80 <= machine.cap() < 145, "a cap")
    (rankwise.folder / "stop").touch()
    ended = rankwise.await_state(job, "succeeded")
    assert machine.is_untouched()
    assert 30 < ended["energy"]["joules"] / (ended["end_time"] - ended["start_time"]) < 170


def test_a_budget_stretches_a_time_limit_and_is_undone_after_a_crash(rankwise, machine):
    def restore():
        subprocess.run([BIN / "rankwise-agent", "--restore-power"], env=rankwise.env, check=True)

    def await_cap():
        eventually(lambda: machine.cap() < 150 and machine.read(f"{ZONE}/enabled") == "1", "a cap")

    rankwise("up")
    rankwise.submit(*SCRIPT, "sleep", 600)  # a node without jobs needs no cap
    job = rankwise.submit("--app", "nap", "--time", "7s", *SCRIPT, "sleep", 7.5)
    rankwise.await_state(job, "running")
    rankwise("power", "--power-budget", "85W", "--cap-others", "yes")
    await_cap()
    assert machine.read(f"{ZONE}/constraint_0_time_window_us") == "1000000"
    restore()
    assert not machine.is_untouched()  # its agent lives
    rankwise("wait", job)
    learned = rankwise.json("apps", "show", "nap")["curve"][0]["seconds"]
    shown = rankwise.job(job)
    lost = shown["energy"]["lost_seconds"]
    assert lost > 0.3 and learned < shown["end_time"] - shown["start_time"] - lost / 2

    rankwise.kill("agent")
    assert not machine.is_untouched()
    restore()
    assert machine.is_untouched()

    rankwise("up")
    await_cap()
    rankwise.kill("agent")
    rankwise("power", "--power-budget", "none")
    rankwise("up")
    assert machine.is_untouched()

    rankwise("power", "--power-budget", "85W")
    await_cap()
    os.kill(rankwise.daemon("agent"), signal.SIGTERM)
    eventually(lambda: not rankwise.daemon("agent"))
    assert machine.is_untouched() and not (rankwise.home / "power-journal").exists()


def test_power_from_a_pcm_server(rankwise, machine):
    class Server(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            for name, watts in (("Package", 90), ("DRAM", 10)):
                for labels, sockets in (('aggregate="system"', 2), ('socket="0"', 1)):
                    key = f'{name}_Joules_Consumed{{{labels},source="uncore"}}'
                    self.wfile.write(f"{key} {sockets * watts * time.monotonic()}\n".encode())

    (machine.root / ZONE / "name").unlink()
    with http.server.HTTPServer(("127.0.0.1", 0), Server) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        rankwise.env["RANKWISE_PCM_SERVER"] = f"127.0.0.1:{server.server_port}"
        eventually(lambda: 80 < (rankwise.json("doctor")[0]["power"] or {}).get("watts", 0) < 120)
        server.shutdown()


def test_the_hardware_check_tries_the_controls_and_restores_them(rankwise, machine):
    """This machine keeps a cap, but draws as much when idle, and its frequency is only a file."""
    done = rankwise("doctor", "--hardware", status=None)
    assert done.returncode == ("FAILS" in done.stdout)
    lines = dict(line.split(None, 1) for line in done.stdout.splitlines())
    free, capped, cap, after = map(int, re.findall(r"(\d+) W", lines["caps"]))
    assert capped < min(free, after) and cap < free
    assert re.match(r"\w+ +3.0 GHz, 1.8 under a limit, and then 3.0", lines["cpufreq"])
    assert "W idle" in lines["powercap"] and lines["resctrl"].startswith("absent")
    assert machine.is_untouched()
