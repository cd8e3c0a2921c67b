"""Small inputs, under the names that the manual's examples use."""

import gzip
import shutil
import subprocess

from support import images, manual
from support.paths import ROOT
from support.programs import grpcurl

# It fails if a file that it is given is missing.
PROGRAM = '#!/bin/sh\nfor file; do test -r "$file" || exit; done\n'
# So that a new example cannot act on this machine, or on a cluster that it knows.
BARRED = "apt docker helm kubectl kubectl-rankwise sacct ssh sudo systemctl systemd-run".split()
REFUSAL = '#!/bin/sh\necho "$0 may not run here: name its block in ELSEWHERE" >&2\nexit 1\n'
PROGRAMS = {
    **{f"bin/{name}": REFUSAL for name in BARRED},
    **dict.fromkeys(["solver", "migrate", "rtm", "stack", "bin/xdg-open"], PROGRAM),
    "job.sh": "#!/bin/sh\nmpirun ./solver case.in\n",
}
LOGGED = [(job, 2 * job, 1 + job % 3, 10 * job) for job in range(1, 7)]
SWF = "; MaxProcs: 100\n" + "".join(
    f"{job} {submit} 0 {seconds} {cores} -1 -1 {cores} 60 -1 1 {job % 2} 1 -1 1 -1 -1 -1\n"
    for job, submit, seconds, cores in LOGGED
)
SACCT = "JobID|User|Submit|Elapsed|AllocCPUS\n" + "".join(
    f"{job}|ada|2026-12-01T09:00:{submit:02}|00:00:{seconds:02}|{cores}\n"
    for job, submit, seconds, cores in LOGGED
)
FILES = {
    **dict.fromkeys(["case.in", "deep line.in", "data/case.in", "results/empty", "plot.py"], ""),
    **{f"shot{index}.in": "" for index in range(1, 13)},
    **dict.fromkeys(["december.sacct", "last-month.sacct"], SACCT),
    "job.sbatch": "#!/bin/sh\n#SBATCH --ntasks=2\nsrun ./solver case.in\n",
    "power.csv": "seconds,watts\n" + "".join(f"{at},{200 + at % 5}\n" for at in range(30)),
    "traffic.csv": manual.block("placement.md", "0,", "csv").text,
    "site.yaml": manual.block("placement.md", "nodes:", "yaml").text,
    "runs.csv": manual.block("apps.md", "app,", "csv").text,
    "campaign.jsonl": manual.block("replay.md", "{", "json").text,
    ".curlrc": "fail-with-body\nno-progress-meter\nnoproxy = *\n",
}


def write(path, text, mode=0o644):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(mode)


def add_root_file_system(folder):
    write(folder / "rootfs/bin/python3", PROGRAM, 0o755)
    subprocess.run(["tar", "-x", "-C", folder / "rootfs"], input=images.busybox_layer(), check=True)


def add_image(folder):
    solver = shutil.copy("/usr/bin/cat", folder / "data/solver")
    images.build_mpi_image("openmpi", folder / "solver.tar", solver)


def add_log(folder):
    (folder / "log.swf.gz").write_bytes(gzip.compress(SWF.encode()))


def add_topology(folder):
    subprocess.run(["lstopo-no-graphics", "-i", "core:8 pu:1", folder / "old.xml"], check=True)


# What takes a while is made only for a script that has the word.
ON_DEMAND = {
    "rootfs": add_root_file_system,
    "log.swf.gz": add_log,
    "site.yaml": add_topology,
    "solver.tar": add_image,
    "grpcurl": lambda at: (at / "bin/grpcurl").symlink_to(grpcurl()),
    "tools/bench": lambda at: (at / "tools").symlink_to(ROOT / "tools"),
}


def furnish(folder, script):
    """The folder is the script's home and current directory, and its bin is on the PATH."""
    for name, text in FILES.items():
        write(folder / name, text)
    for name, text in PROGRAMS.items():
        write(folder / name, text, 0o755)
    for word, add in ON_DEMAND.items():
        if word in script:
            add(folder)
