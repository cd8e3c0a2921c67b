#!/usr/bin/python3
"""Energy mode in simulation: the agent's governor against measured and made-up tables of run time
and power, beside the best fixed setting in hindsight."""

import csv
import math
import random
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, median

from harness import BUILD, SHARED_DATA, output, print_table

ALLOWED = 0.1
TABLES = {
    "STREAM and EP, caps": "raj-stream-ep-rapl.csv",
    "LU-MZ, sphot and kernels, caps": "llnl-rzmerl-rapl.csv",
    "PARSEC and HPL, frequency": "ramos-parsec-hpl-dvfs.csv",
    "VASP, frequency": "snellius-vasp-dvfs.csv",
}
# The tables of frequencies have whole nodes' watts, of which an agent would not see this much.
WHOLE_NODE = ["--stepped", "--hidden=0.25"]
CONDITIONS: dict[str, list[str]] = {
    "Steady": [],
    "Progress read with 15% noise": ["--noise=0.15"],
    "Phases that double the signal": ["--swing=1"],
    "Progress reported every 10 s": ["--report-seconds=10"],
    "8 nodes in step": ["--nodes=8"],
}


@dataclass
class App:
    name: str
    rows: list[tuple[float, float, float]]  # setting as a fraction, seconds, watts; lowest first
    options: list[str]

    def hindsight(self) -> float:
        _, seconds, watts = self.rows[-1]
        bearable = [s * w for _, s, w in self.rows if s <= seconds * (1 + ALLOWED)]
        return 1 - min(bearable) / (seconds * watts)

    def noise(self) -> float:
        """How far a row's time typically lies from the mean of its neighbours'."""
        times = [row[1] for row in self.rows]
        return fmean(abs(2 * b / (a + c) - 1) for a, b, c in zip(times, times[1:], times[2:]))


@dataclass
class Run:
    slowdown: float
    saved: float
    believed_slowdown: float


def play(app: App, *options: str) -> list[Run]:
    table = "".join(f"{setting} {seconds} {watts}\n" for setting, seconds, watts in app.rows)
    lines = output(BUILD / "tests/rankwise-playback", *app.options, *options, input=table)
    figures = [[float(word) for word in line.split()] for line in lines.splitlines()]
    return [Run(time - 1, 1 - energy, believed) for time, energy, believed in figures]


def median_of(runs: list[dict[str, str]], key: str) -> float:
    return median(float(run[key]) for run in runs)


def measured_apps(path: Path) -> list[App]:
    """Repeats count by their median. A cap is taken as a fraction of one socket's free power."""
    repeats: dict[str, dict[float, list[dict[str, str]]]] = defaultdict(lambda: defaultdict(list))
    with path.open() as file:
        records = list(csv.DictReader(file))
    for record in records:
        repeats[record["app"]][float(record["setting"])].append(record)
    by_frequency = records[0]["setting_kind"] == "cpu_ghz"
    apps = []
    for name, settings in repeats.items():
        rows = [
            (setting, median_of(runs, "seconds"), median_of(runs, "watts"))
            for setting, runs in sorted(settings.items())
        ]
        free = rows[-1][0] if by_frequency else rows[-1][2] / 2
        scaled = [(setting / free, seconds, watts) for setting, seconds, watts in rows]
        apps.append(App(name, scaled, WHOLE_NODE if by_frequency else []))
    return apps


def made_up_apps(count: int, seed: int) -> list[App]:
    """From bound by memory to bound by the clock, some with a knee, under either control."""
    dice = random.Random(seed)
    apps = []
    for number in range(count):
        seconds = math.exp(dice.uniform(math.log(30), math.log(2000)))
        sensitivity, knee = dice.random(), dice.uniform(0.3, 0.9)
        static, exponent = dice.uniform(0.2, 0.7), dice.uniform(1, 3)
        by_frequency = dice.random() < 0.5
        rows = []
        for clock in (tenths / 10 for tenths in range(4, 11)):
            time = max(1 + sensitivity * (1 / clock - 1), knee / clock)
            power = static + (1 - static) * clock**exponent
            rows.append((clock if by_frequency else power, seconds * time, 200 * power))
        apps.append(App(str(number), rows, ["--stepped"] if by_frequency else []))
    return apps


def summary(apps: list[App], *options: str) -> list[str]:
    runs = [play(app, *options) for app in apps]
    saved = [fmean(run.saved for run in some) for some in runs]
    slowdowns = [run.slowdown for some in runs for run in some]
    best = fmean(app.hindsight() for app in apps)
    figures = fmean(saved), best, min(saved), fmean(slowdowns), max(slowdowns)
    return [f"{figure:.1%}" for figure in figures]


def main() -> None:
    heads = ["Energy saved", "In hindsight", "Least for an app", "Slowdown", "Worst run"]
    folder = SHARED_DATA / "powercap"
    tables = {name: measured_apps(folder / file) for name, file in TABLES.items()}
    for title, nodes in (("Table", 1), ("On 8 nodes", 8)):
        rows = [[name] + summary(apps, f"--nodes={nodes}") for name, apps in tables.items()]
        print_table([title, *heads], rows)
    apps = made_up_apps(100, seed=2)
    print_table(
        ["100 made-up apps", *heads],
        ([name] + summary(apps, "--runs=5", *options) for name, options in CONDITIONS.items()),
    )


if __name__ == "__main__":
    main()
