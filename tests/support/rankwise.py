"""Drives the CLI as a user would."""

import fcntl
import json
import os
import select
import signal
import struct
import subprocess
import time

from support.paths import BIN

PATIENCE = 120


def eventually(probe, what="the condition"):
    """Returns the probe's first true result."""
    deadline = time.monotonic() + PATIENCE
    while not (result := probe()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return result


class Rankwise:
    """One state directory, and a folder to run jobs in."""

    def __init__(self, home, folder, program=BIN / "rankwise", **popen):
        self.home = home
        self.folder = folder
        self.program = program
        self.env = {**os.environ, "RANKWISE_HOME": str(home)}
        self.popen = popen

    def start(self, *arguments, **options):
        defaults = dict(cwd=self.folder, env=self.env, text=True, stdin=subprocess.DEVNULL)
        defaults.update(stdout=subprocess.PIPE, stderr=subprocess.PIPE, **self.popen)
        words = [word if isinstance(word, bytes) else str(word) for word in arguments]
        return subprocess.Popen([self.program, *words], **{**defaults, **options})

    def __call__(self, *arguments, status=0, input=None, **options):
        """Runs a command to its end, which must have this status unless that is None."""
        if input is not None:
            options["stdin"] = subprocess.PIPE
        with self.start(*arguments, **options) as process:
            try:
                out, err = process.communicate(input, timeout=PATIENCE)
            finally:
                process.kill()
        assert status in (None, process.returncode), f"{process.returncode}: {out}{err}"
        return subprocess.CompletedProcess(arguments, process.returncode, out, err)

    def json(self, command, *arguments):
        return json.loads(self(command, "--json", *arguments).stdout)

    def submit(self, *arguments):
        return self("submit", *arguments).stdout.strip()

    def job(self, job):
        return self.json("show", job)

    def await_state(self, job, state):
        return eventually(
            lambda: (shown := self.job(job))["state"] == state and shown, f"job {job} to be {state}"
        )

    def daemon(self, name):
        """The process ID of the coordinator or the agent, from its lock; None if it is dead."""
        with open(self.home / f"{name}.lock") as lock:
            asked = struct.pack("hhqqi4x", fcntl.F_WRLCK, 0, 0, 0, 0)
            kind, _, _, _, pid = struct.unpack("hhqqi4x", fcntl.fcntl(lock, fcntl.F_GETLK, asked))
        return pid if kind != fcntl.F_UNLCK else None

    def kill(self, *names):
        """SIGKILL to daemons."""
        for pid in filter(None, map(self.daemon, names)):
            process = os.pidfd_open(pid)
            signal.pidfd_send_signal(process, signal.SIGKILL)
            assert select.select([process], [], [], PATIENCE)[0]
            os.close(process)

    def stop(self):
        self("down", "--force")
        for log in self.home.glob("*.log"):
            assert " bug: " not in (text := log.read_text(errors="replace")), text
