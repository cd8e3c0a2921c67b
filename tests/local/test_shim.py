"""The shim's commands for pods, in a folder laid out like a pod's volume, with a stand-in ssh."""

import os
import shutil
import subprocess

import pytest

from support.jobs import cpu_set
from support.paths import BIN
from support.rankwise import PATIENCE, eventually

# It records its arguments, and then does as the file named after the host says.
SSH = """#!/bin/sh
printf "%s\\n" "$*" >>"$FOLDER/calls"
for word; do [ ! -f "$FOLDER/$word.host" ] || exec sh "$FOLDER/$word.host"; done
"""
REFUSED = "echo 'ssh: connect to host: Connection refused' >&2; exit 255"


class Pod:
    def __init__(self, folder):
        self.folder = folder
        (folder / "bin").mkdir()
        for name in ("shim", "ssh"):
            shutil.copy(BIN / "rankwise-shim", folder / name)
        for name in ("map", "topology", "addresses", "calls"):
            self.write(name, "")
        self.write("bin/ssh", SSH).chmod(0o755)

    def write(self, name, text):
        (self.folder / name).write_text(text)
        return self.folder / name

    def start(self, *words, program="shim", **env):
        env = {"PATH": f"{self.folder}/bin:/usr/bin:/bin", "FOLDER": self.folder, **env}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([self.folder / program, *words], env=env, cwd=self.folder, **pipes)

    def run(self, *words, status=0, **env):
        with self.start(*words, **env) as process:
            output = "".join(process.communicate(timeout=PATIENCE))
        assert process.returncode == status, output
        return output

    def calls(self):
        return (self.folder / "calls").read_text().splitlines()


@pytest.fixture
def pod(tmp_path):
    return Pod(tmp_path)


def listed(cpus):
    return ",".join(map(str, sorted(cpus)))


@pytest.mark.parametrize(
    "index, ranks, earlier, slots",
    [(0, 2, 0, [0]), (1, 2, 0, [1]), (0, 1, 0, [0, 1]), (2, 3, 0, [0, 1]), (0, 2, 2, [0, 1])],
)
def test_a_rank_takes_its_part_of_the_pods_cores(pod, two_cores, index, ranks, earlier, slots):
    planned = [os.sched_getaffinity(0) - two_cores[0], two_cores[0]]
    pod.write("map", f"6 {listed(planned[0])} 0\n7 {listed(planned[1])} 0\n")
    numbers = {"LOCAL_RANK": index, "LOCAL_SIZE": ranks, "NODE_RANK": index + earlier}
    env = {f"OMPI_COMM_WORLD_{name}": str(number) for name, number in numbers.items()}
    output = pod.run("rank", "grep", "Cpus_allowed_list", "/proc/self/status", **env)
    assert cpu_set(output.split()[1]) == set().union(*(planned[slot] for slot in slots))


def test_a_rank_gets_a_thread_for_each_of_its_cores(pod, two_cores):
    others = os.sched_getaffinity(0) - two_cores[0] - two_cores[1]
    pod.write("map", f"0 {listed(two_cores[0] | two_cores[1])} 0\n1 {listed(others)} 0\n")
    env = {"OMPI_COMM_WORLD_LOCAL_RANK": "0", "OMPI_COMM_WORLD_LOCAL_SIZE": "2"}
    assert pod.run("rank", "printenv", "OMP_NUM_THREADS", "OMP_PLACES", **env) == "2\ncores\n"


def test_a_program_is_found_where_mpirun_would_look(pod):
    pod.write("local", "#!/bin/sh\necho $1$HWLOC_SYNTHETIC").chmod(0o755)
    assert pod.run("rank", "local", ":", HWLOC_SYNTHETIC="pu:1") == ":\n"
    assert "cannot execute missing" in pod.run("rank", "missing", status=127)


def test_a_cpuset_that_is_not_the_planned_one_is_not_confirmed(pod, two_cores):
    pod.write("map", f"0 {listed(two_cores[0])} 0\n")
    assert "is the rankwise agent running" in pod.run("confirm", status=75)


def test_the_launcher_waits_for_every_worker_once(pod):
    hosts = [f"job-worker-{index}.job.ns.svc" for index in range(40)]
    pod.write("hostfile", "".join(f"{host} slots=2\n{host}:1\n" for host in hosts))
    pod.write(f"{hosts[3]}.host", REFUSED)
    pod.write(f"{hosts[4]}.host", "echo 'root@x: Permission denied (publickey).'; exit 255")
    with pod.start(
        "launch", str(PATIENCE), "hostfile", "echo", "-mca", "plm_rsh_args", "-p 22"
    ) as launcher:
        eventually(lambda: sum(hosts[3] in call for call in pod.calls()) > 2, "some retries")
        assert launcher.poll() is None
        pod.write(f"{hosts[3]}.host", "")
        assert launcher.communicate(timeout=PATIENCE) == ("-mca plm_rsh_args -p 22\n", "")
    for host in hosts[4:]:
        assert sum(f"-p 22 {host} {pod.folder}/shim confirm" in c for c in pod.calls()) == 1


@pytest.mark.parametrize(
    "behaviour, cause",
    [(REFUSED, "Connection refused"), ("echo wrong CPUs; exit 75", "wrong CPUs")],
)
def test_the_deadline_names_the_worker_and_the_cause(pod, behaviour, cause):
    pod.write("hostfile", "good slots=1\nbad slots=1\n")
    pod.write("bad.host", behaviour)
    (line,) = pod.run("launch", "1", "hostfile", "echo", "started", status=1).splitlines()
    assert line.startswith("rankwise: worker bad was not ready within 1 s") and line.endswith(cause)


def test_a_launcher_without_ssh_is_not_held_back(pod):
    pod.write("hostfile", "worker slots=1\n")
    assert (
        pod.run("launch", str(PATIENCE), "hostfile", "/bin/echo", "ran", PATH="/nowhere") == "ran\n"
    )


def test_ssh_uses_addresses_once_they_are_known(pod):
    own = os.uname().nodename.split(".")[0]
    pod.run("-x", "job-worker-1.job.ns.svc", "proxy", program="ssh")
    pod.write("addresses", "job-worker-10 10.0.0.10\njob-worker-1 10.0.0.1\n")
    words = ["job-worker-1.job.ns.svc", "proxy", "--control-port", f"{own}:4000"]
    pod.run(*words, program="ssh", RANKWISE_POD_IP="10.0.0.9")
    assert pod.calls() == [
        "-x job-worker-1.job.ns.svc proxy",
        "-oHostName=10.0.0.1 job-worker-1.job.ns.svc proxy --control-port 10.0.0.9:4000",
    ]


def test_the_shim_fits_in_a_config_map():
    assert (BIN / "rankwise-shim").stat().st_size < 1 << 20
