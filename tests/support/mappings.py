"""Traffic matrices, and what a mapping of their ranks costs."""

import random
import subprocess
from pathlib import Path
from typing import Any

Matrix = list[list[int]]
Seats = list[int]  # by rank: a core, numbered through the whole cluster

RECORDED = sorted((Path(__file__).resolve().parents[1] / "data" / "traffic").glob("*.csv"))
NODE = "package:2 numa:1 l3:2 core:4 pu:1"
NODE_CORES = 16


def load(path: Path) -> Matrix:
    return [[int(cell) for cell in line.split(",")] for line in path.read_text().split()]


def save(matrix: Matrix, path: Path) -> None:
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in matrix))


def shuffled(matrix: Matrix, seed: int) -> Matrix:
    order = random.Random(seed).sample(range(len(matrix)), len(matrix))
    return [[matrix[row][column] for column in order] for row in order]


def seats_of(plan: dict[str, Any]) -> Seats:
    return [(int(at["node"][1:]) - 1) * NODE_CORES + int(at["cpus"]) for at in plan["placement"]]


def distance(a: int, b: int) -> int:
    """Within a cache, a package or a node, or between nodes."""
    return 1 if a // 4 == b // 4 else 3 if a // 8 == b // 8 else 10 if a // 16 == b // 16 else 100


def cost(matrix: Matrix, seats: Seats) -> int:
    return sum(
        sent * distance(seats[a], seats[b])
        for a, row in enumerate(matrix)
        for b, sent in enumerate(row)
        if sent and a != b
    )


def scotch_seats(matrix: Matrix, folder: Path) -> Seats:
    """What scotch_gmap makes of the matrix, on as many whole nodes as it fills."""
    ranks = range(len(matrix))
    scale = 1e7 / sum(map(sum, matrix))
    lines = []
    for a in ranks:
        both = [(matrix[a][b] + matrix[b][a], b) for b in ranks if b != a]
        lines.append([f"{max(1, round(sent * scale))} {b}" for sent, b in both if sent])
    header = f"0\n{len(matrix)} {sum(map(len, lines))}\n0 010\n"
    (folder / "graph").write_text(header + "".join(f"{len(x)} {' '.join(x)}\n" for x in lines))
    nodes = len(matrix) // NODE_CORES
    (folder / "tree").write_text(f"tleaf {f'4 {nodes} 90' if nodes > 1 else 3} 2 7 2 2 4 1\n")
    command = ["scotch_gmap", "-Cd", "-b0", "-cbq", "graph", "tree"]
    numbers = subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout.split()
    seats = dict(zip(map(int, numbers[1::2]), map(int, numbers[2::2])))
    return [seats[rank] for rank in ranks]
