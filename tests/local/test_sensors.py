"""Sensors, calibration, latency and recorded traffic, through the real programs."""

import csv
import json
import os
import platform
import shutil
import re
import signal
import subprocess
import urllib.request

import pytest
from support.agents import Agents, Machine
from support.jobs import await_number, is_alive, needs_root, parent_of
from support.paths import BIN, BUILD, ROOT, shared_data
from support.programs import require_open_mpi_4
from support.rankwise import eventually
from support.sites import two_sites

RECORDING = """\
,,SKT0,SKT0,SKT0,SKT0,System
Date,Time,Ch0Read,Mem Read (MB/s),Mem Write (MB/s),Memory (MB/s),Memory
2025-01-01,10:00:00.000,,30000.25, 2000.00,32000.25,  32000.25
2025-01-01,10:00:01.000,,    1.50,    0.70,    2.20,      2.20
"""


@pytest.fixture
def machine(tmp_path):
    made_up = Machine(tmp_path / "root")
    yield made_up
    made_up.stop()


@pytest.fixture
def agents(rankwise):
    more = Agents(rankwise)
    yield more
    more.stop()


def read_pcm(path):
    command = [BIN / "rankwise-agent", "--read-pcm", path]
    done = subprocess.run(command, capture_output=True, text=True)
    return [json.loads(line)["sockets"] for line in done.stdout.splitlines()], done


def sensor(node, name):
    return next(sensor for sensor in node["sensors"] if sensor["name"] == name)


def get(rankwise, path):
    token = (rankwise.home / "token").read_text().strip()
    request = urllib.request.Request(
        rankwise.json("up")["rest_address"] + path, headers={"Authorization": f"Bearer {token}"}
    )
    return json.load(urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request))


def test_real_pcm_recordings():
    folder = shared_data("pcm")
    for row in csv.DictReader((folder / "expected.csv").open()):
        samples, _ = read_pcm(folder / row["file"])
        assert len(samples) == len((folder / row["file"]).read_text().splitlines()) - 2
        del row["file"]
        assert samples[0][int(row["socket"])] == {key: float(row[key]) for key in row}


@pytest.mark.parametrize(
    "text",
    [
        RECORDING,
        "\ufeff" + RECORDING.replace("\n", "\r\n"),
        "Update every 1 seconds\n\n" + RECORDING.replace(",", ";") + "Cleaning up\n",
        RECORDING.replace(",", ";").replace(".", ",").rstrip(),
        RECORDING + "2025-01-01,10:00:02.000,,    1.50,    0.7",
    ],
)
def test_a_recording_as_people_save_it(tmp_path, text):
    (path := tmp_path / "pcm.csv").write_bytes(text.encode())
    samples, done = read_pcm(path)
    assert done.returncode == 0
    assert samples == [
        [{"socket": 0, "read_mb_s": 30000.25, "write_mb_s": 2000}],
        [{"socket": 0, "read_mb_s": 1.5, "write_mb_s": 0.7}],
    ]


@pytest.mark.parametrize(
    "text, cause",
    [
        ("", "not from `pcm-memory -csv`"),
        (RECORDING.replace("Mem Write", "Other"), "line 2: SKT0 has no column 'Mem Write (MB/s)'"),
        (RECORDING + "\0" + RECORDING, "NUL at byte"),
        (RECORDING.replace("0.70", "much"), "line 4: SKT0: 'much'"),
    ],
)
def test_a_wrong_recording_is_named(tmp_path, text, cause):
    (path := tmp_path / "pcm.csv").write_text(text)
    _, done = read_pcm(path)
    assert done.returncode == 1 and cause in done.stderr


def test_bandwidth_from_pcm_until_it_dies(rankwise, machine):
    rows = RECORDING.splitlines()
    machine.put(
        "bin/pcm-memory",
        f"#!/bin/sh\necho $$ >$0.pid; rm $0; echo '{rows[0]}\n{rows[1]}'\n"
        f"while echo '{rows[2]}'; do sleep 0.2; done",
    )
    machine.busy = True
    rankwise.env.update(RANKWISE_SYSROOT=str(machine.root), PATH=f"{machine.root}/bin:/usr/bin")
    rankwise("up")
    eventually(lambda: "0.0 ours, 32.0 others" in rankwise("nodes").stdout)
    assert "memory bandwidth, by pcm" in rankwise("doctor").stdout

    os.kill(await_number(machine.root / "bin/pcm-memory.pid"), signal.SIGKILL)
    node = eventually(lambda: not sensor(n := rankwise.json("doctor")[0], "pcm")["present"] and n)
    assert "memory bandwidth" in [gap["measures"] for gap in node["missing"]]
    eventually(lambda: rankwise.json("doctor")[0]["readings"]["bandwidth"] == [])
    rankwise("run", "-n", 1, "--launcher", "none", "--", "true")


def test_pcm_does_not_outlive_an_agent_that_is_killed(rankwise, machine):
    """The next agent would take it for somebody else's, and leave the counters to it for ever."""
    machine.put("bin/pcm-memory", "#!/bin/sh\necho $$ >$0.pid; exec sleep 600")
    machine.busy = True
    rankwise.env.update(RANKWISE_SYSROOT=str(machine.root), PATH=f"{machine.root}/bin:/usr/bin")
    rankwise("up")
    pcm = await_number(machine.root / "bin/pcm-memory.pid")
    os.kill(parent_of(pcm), signal.SIGKILL)
    eventually(lambda: not is_alive(pcm))


def test_doctor_needs_no_daemon_and_survives_the_real_pcm(rankwise, machine):
    if packaged := platform.machine() == "x86_64":
        subprocess.run([ROOT / "tools/install-packages", "pcm"], check=True)
        (machine.root / "usr").symlink_to("/usr")
    rankwise.env.update(RANKWISE_SYSROOT=str(machine.root), PATH="/nowhere")
    (node,) = rankwise.json("doctor")
    pcm = sensor(node, "pcm")
    assert pcm["present"] == bool(node["readings"]["bandwidth"])
    assert ("not installed" in pcm["reason"]) != packaged
    assert node["readings"]["frequency_mhz"] is None
    assert all(gap["cost"] for gap in node["missing"])
    assert "mount -t resctrl" in rankwise("doctor").stdout
    assert "no node elsewhere" in rankwise("doctor", "elsewhere", status=1).stderr
    assert not rankwise.home.exists()


@needs_root
def test_one_node_calibrates_for_its_kind(rankwise, agents, machine):
    """With real-time priority, so that the measurement succeeds on a loaded test machine."""
    machine.busy = True
    rankwise.env["RANKWISE_SYSROOT"] = str(machine.root)
    rankwise("up")
    (own,) = rankwise.json("doctor")
    assert own["calibration"] is None

    idle = Machine(rankwise.folder / "idle")
    try:
        agents.start("idle", under=["chrt", "--rr", "1"], RANKWISE_SYSROOT=str(idle.root))
        found = eventually(lambda: agents.report("idle").get("calibration"))
    finally:
        idle.stop()
    assert 0.01 < found["speeds"][0]["gflops"] < 100
    for curve in found["curves"]:
        assert curve["points"][0]["cores"] == 1
        assert all(0.1 < point["gbs"] < 5000 for point in curve["points"])
    cores = sum(curve["points"][-1]["cores"] for curve in found["curves"])
    assert cores == rankwise.json("nodes")[0]["cores"]
    assert eventually(lambda: agents.report(own["name"])["calibration"]) == found

    agents.stop()
    rankwise("down")
    assert rankwise.json("doctor")[0]["calibration"] == found


@pytest.mark.parametrize("newcomer", ["job", "tenant"])
def test_calibration_yields(rankwise, machine, tmp_path, newcomer):
    """The agent is a copy, beside a stand-in for itself whose calibration never ends."""
    (folder := tmp_path / "bin").mkdir()
    for program in ("rankwise", "rankwise-coordinator", "rankwise-supervisor", "rankwise-shim"):
        shutil.copy(BIN / program, folder)
    shutil.copy(BIN / "rankwise-agent", folder / "real")
    (folder / "rankwise-agent").write_text(
        f'#!/bin/sh\n[ "$1" = --calibrate ] || exec {folder}/real "$@"\n'
        f"echo $$ >{tmp_path}/pid; exec sleep 600"
    )
    (folder / "rankwise-agent").chmod(0o755)
    rankwise.program = folder / "rankwise"
    rankwise.env["RANKWISE_SYSROOT"] = str(machine.root)
    rankwise("up")
    pid = await_number(tmp_path / "pid")
    if newcomer == "job":
        rankwise("run", "-n", 1, "--launcher", "none", "--", "true")
    else:
        machine.busy = True
    eventually(lambda: not is_alive(pid), "the calibration to end")
    assert rankwise.json("doctor")[0]["calibration"] is None


@needs_root
def test_zones_are_measured_across_namespaces(rankwise, agents):
    rankwise("up")
    with two_sites(round_trip_seconds=0.02) as sites:
        for site, (namespace, address) in zip("ab", sites.items()):
            for name in (f"{site}1", f"{site}2"):
                agents.start(
                    name, f"--probe-address={address}:0", under=["ip", "netns", "exec", namespace]
                )

        def zones():
            found = {node["name"]: node["zone"] for node in rankwise.json("nodes")}
            found = [found.get(name) for name in ("a1", "a2", "b1", "b2")]
            return all(found) and found

        a1, a2, b1, b2 = eventually(zones, "every node to have a zone")
        assert a1 == a2 != b1 == b2
        trips = [trip for name in ("a1", "b1") for trip in agents.report(name)["latencies"]]
        assert max(trip["round_trip_seconds"] for trip in trips) >= 0.02


def test_traffic_is_recorded_without_harm(rankwise):
    """The program also makes the calls that crash under all of Open MPI's monitoring."""
    require_open_mpi_4("version 5 has its monitoring built in")
    rankwise(
        "run", "-n", 2, "--record-traffic", "always", "--", BUILD / "tests/exchange", 5, 10**6
    )
    events = get(rankwise, "/v1/jobs/1/events")["events"]
    traffic = events[-1]["ended"]["traffic"]
    assert (traffic["ranks"], traffic["low"], traffic["high"]) == (2, [0], [1])
    assert traffic["bytes"][0] == pytest.approx(10**7, rel=0.01)


def test_a_flood_of_messages_is_counted_for_a_while_only(rankwise):
    """Counts are made up for the rest by time, so they are as uneven as the machine."""
    require_open_mpi_4("version 5 has its monitoring built in")
    script = f'{BUILD}/tests/exchange 4000000 8 && cat "$OMPI_MCA_pml_monitoring_filename".0.*'
    lines = rankwise("run", "-n", 1, "--record-traffic", "always", "sh", "-c", script).stdout
    counted = int(re.search(r"^E\t.*\t(\d+) msgs", lines, re.M)[1])
    percent = int(lines.split()[-1])
    assert 1000000 < counted < 4000000 and percent > 100
    traffic = get(rankwise, "/v1/jobs/1/events")["events"][-1]["ended"]["traffic"]
    assert traffic["total_messages"] == pytest.approx(counted * percent / 100, rel=0.001)


def test_a_short_job_is_left_as_it_is(rankwise):
    assert "monitoring" not in rankwise("run", "-n", 2, "--", "env").stdout
