"""More agents for one coordinator, on made-up machines."""

import os
import subprocess
import threading

from support.paths import BIN


class Machine:
    """A folder that stands in for /sys and /proc. Its CPUs are idle until the test says so."""

    def __init__(self, root):
        self.root = root
        self.busy = False
        self.ticks = [0, 0]
        self.stopped = threading.Event()
        self.tick()
        self.clock = threading.Thread(target=self.keep_time)
        self.clock.start()

    def put(self, path, text):
        (file := self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (draft := self.root / f"draft-{file.name}").write_text(text)
        draft.chmod(0o755)
        draft.rename(file)

    def tick(self):
        self.ticks[self.busy] += 5
        idle, busy = self.ticks
        rows = [f"cpu{cpu} {busy} 0 0 {idle} 0 0 0 0\n" for cpu in range(os.cpu_count())]
        self.put("proc/stat", "cpu 0\n" + "".join(rows))

    def keep_time(self):
        while not self.stopped.wait(0.05):
            self.tick()

    def stop(self):
        self.stopped.set()
        self.clock.join()


class Agents:
    """Each has a state directory of its own, and joins the coordinator of `rankwise`."""

    def __init__(self, rankwise):
        self.rankwise = rankwise
        self.processes = {}

    def home(self, name):
        return self.rankwise.folder / f"home-{name}"

    def start(self, name, *options, under=(), program=BIN / "rankwise-agent", **environment):
        if not (home := self.home(name)).exists():
            home.mkdir(mode=0o700)
            (home / "agent.sock").symlink_to(self.rankwise.home / "agent.sock")
        env = {**os.environ, **environment, "RANKWISE_HOME": str(home)}
        command = [*under, program, "--node", name, *options]
        self.processes[name] = subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL)

    def report(self, name):
        """What `doctor` says of the node, once it has joined."""
        nodes = self.rankwise.json("doctor")
        return next((node for node in nodes if node["name"] == name and node["online"]), {})

    def stop(self, *names):
        for name in names or list(self.processes):
            process = self.processes.pop(name)
            process.terminate()
            assert process.wait() == 0
