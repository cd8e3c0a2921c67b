"""Other people's programs that tests drive rankwise with, kept in .cache."""

import functools
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.paths import ROOT


def output_of(*command):
    return subprocess.check_output(command, text=True)


def require_open_mpi_4(reason):
    if " 4." not in output_of("mpirun.openmpi", "--version"):
        pytest.skip(f"needs Open MPI 4: {reason}")


def require_micromamba():
    if shutil.which("micromamba") is None:
        pytest.skip("needs micromamba, to install programs from conda-forge")


@functools.cache
def grpcurl():
    require_micromamba()
    install = [ROOT / "tools/install-conda", "grpcurl", "grpcurl"]
    return Path(output_of(*install).strip()) / "bin/grpcurl"


def prometheus(program="prometheus"):
    """Or "promtool". Debian's packages are only unpacked, since installing starts a service."""
    folder = ROOT / ".cache/prometheus"
    if not folder.exists():
        folder.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as download:
            packages = output_of("apt-cache", "search", "--names-only", "^prom(etheus|tool)$")
            names = [line.split()[0] for line in packages.splitlines()]
            subprocess.run(["apt-get", "-qq", "download", *names], cwd=download, check=True)
            for package in Path(download).glob("*.deb"):
                subprocess.run(["dpkg-deb", "--extract", package, "root"], cwd=download, check=True)
            Path(download, "root").rename(folder)
    return folder / "usr/bin" / program


def curl(url, *options, token=None):
    """The HTTP status, which is 0 if nothing listens, and the body."""
    command = ["curl", "--silent", "--noproxy", "*", "--write-out", "\n%{http_code}", *options]
    command += ["--header", f"Authorization: Bearer {token}"] if token is not None else []
    body, status = subprocess.run([*command, url], capture_output=True, text=True).stdout.rsplit(
        "\n", 1
    )
    return int(status), body
