"""What the benchmarks share."""

import json
import os
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Iterable, Iterator

BENCH = Path(__file__).resolve().parent
BUILD = BENCH.parents[1] / "build"
RANKWISE = BUILD / "bin" / "rankwise"
SHARED_DATA = BENCH.parents[2] / "shared" / "data"


def output(*command: object, **options: Any) -> str:
    """What a command prints. It must succeed."""
    words = [str(word) for word in command]
    return str(subprocess.check_output(words, text=True, **options))


def rankwise(*arguments: object, **options: Any) -> str:
    return output(RANKWISE, *arguments, **options)


def rankwise_json(command: str, *arguments: object, **options: Any) -> Any:
    return json.loads(rankwise(command, "--json", *arguments, **options))


def seconds_of(*command: object, **options: Any) -> float:
    start = time.perf_counter()
    subprocess.run(
        [str(word) for word in command], check=True, stdout=subprocess.DEVNULL, **options
    )
    return time.perf_counter() - start


@contextmanager
def daemons(*options: object, **environment: str) -> Iterator[Path]:
    """A coordinator and an agent, which commands find meanwhile. Yields their state directory."""
    with tempfile.TemporaryDirectory() as work:
        os.environ["RANKWISE_HOME"] = f"{work}/home"
        rankwise("up", *options, env={**os.environ, **environment})
        try:
            yield Path(work) / "home"
        finally:
            rankwise("down", "--force", stderr=subprocess.DEVNULL)


def daemon_id(home: Path, name: str) -> int:
    """The process ID of the coordinator or the agent, which holds a lock."""
    inode = f":{(home / f'{name}.lock').stat().st_ino} "
    locks = Path("/proc/locks").read_text().splitlines()
    return next(int(line.split()[4]) for line in locks if inode in line)


def cpu_seconds(pid: int) -> float:
    """Of the threads that a process has now."""
    stats = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(stat.read_text().split()[0]) for stat in stats) / 1e9


def resident_megabytes(pid: int) -> float:
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGESIZE") / 1e6


def print_table(heads: list[str], rows: Iterable[Iterable[object]]) -> None:
    """As Markdown, with names in the first column and figures in the others."""
    print(f"| {' | '.join(heads)} |\n|---|{'--:|' * (len(heads) - 1)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()
