"""A made-up machine with RAPL and cpufreq, for real daemons."""

import os
import time
from pathlib import Path

from support.agents import Machine

ZONE = "sys/devices/virtual/powercap/intel-rapl/intel-rapl:0"
CAP = f"{ZONE}/constraint_0_power_limit_uw"
POLICY = "sys/devices/system/cpu/cpufreq/policy0"
CONTROLS = {
    CAP: "200000000",
    f"{ZONE}/constraint_0_time_window_us": "27983872",
    f"{ZONE}/enabled": "0",
    f"{POLICY}/scaling_max_freq": "3000000",
}
RANGE_JOULES = 100_000


class RaplMachine(Machine):
    """One package of these CPUs, whose counter soon wraps. It draws what `watts` says."""

    def __init__(self, root, cpus, files):
        self.root, self.joules, self.counted = root, RANGE_JOULES - 300, time.monotonic()
        for cpu in cpus:
            folder = f"sys/devices/system/cpu/cpu{cpu}/topology"
            self.put(f"{folder}/physical_package_id", "0\n")
            self.put(f"{folder}/core_siblings_list", ",".join(map(str, cpus)))
        facts = {
            f"{ZONE}/name": "package-0",
            f"{ZONE}/max_energy_range_uj": f"{RANGE_JOULES}000000",
            f"{ZONE}/constraint_0_name": "long_term",
        }
        for path, text in {**facts, **files}.items():
            self.put(path, text + "\n")
        super().__init__(root)

    def read(self, path):
        return Path(self.root, path).read_text().strip()

    def count_energy(self):
        before, self.counted = self.counted, time.monotonic()
        self.joules = (self.joules + self.watts() * (self.counted - before)) % RANGE_JOULES
        self.put(f"{ZONE}/energy_uj", f"{self.joules * 1e6:.0f}\n")


class PoweredMachine(RaplMachine):
    """It has cpufreq too, and draws 150 W unless capped."""

    def __init__(self, root, cpus):
        facts = {
            f"{ZONE}/constraint_0_max_power_uw": "200000000",
            f"{POLICY}/affected_cpus": " ".join(map(str, cpus)),
            f"{POLICY}/scaling_min_freq": "1000000",
            "proc/sys/kernel/random/boot_id": "first",
        }
        super().__init__(root, cpus, {**facts, **CONTROLS})
        (root / POLICY / "scaling_cur_freq").symlink_to("scaling_max_freq")

    def cap(self):
        return int(self.read(CAP) or CONTROLS[CAP]) / 1e6

    def watts(self):
        return min(150, self.cap()) if self.read(f"{ZONE}/enabled") == "1" else 150

    def is_untouched(self):
        return {path: self.read(path) for path in CONTROLS} == CONTROLS

    def tick(self):
        """Its CPUs are a tenth busy: too much for idle, and too little for a neighbour."""
        self.ticks = [self.ticks[0] + 4.5, self.ticks[1] + 0.5]
        idle, busy = map(int, self.ticks)
        rows = [f"cpu{cpu} {busy} 0 0 {idle} 0 0 0 0\n" for cpu in range(os.cpu_count())]
        self.put("proc/stat", "cpu 0\n" + "".join(rows))
        self.count_energy()
