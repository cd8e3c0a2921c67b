"""The example program."""

import subprocess

from support.paths import BIN

SEISMIC = [BIN / "rankwise-seismic", "--shots", "2", "--output"]


def test_the_image_shows_the_reflectors_whatever_the_rank_count(rankwise, tmp_path):
    for ranks in (1, 2):
        rankwise("run", "-n", ranks, *SEISMIC, f"{ranks}.pgm")
    mpirun = ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "-n", "3"]
    subprocess.run([*mpirun, *SEISMIC, tmp_path / "3.pgm"], check=True)
    images = {(tmp_path / f"{ranks}.pgm").read_bytes() for ranks in (1, 2, 3)}
    assert len(images) == 1

    _, size, _, pixels = images.pop().split(b"\n", 3)
    assert size == b"400 200"
    contrast = [abs(pixel - 128) for pixel in pixels[200::400]]
    # In the middle column they lie 35, 51 and 68 hundredths of the way down.
    weakest = min(max(contrast[row - 3 : row + 3]) for row in (70, 102, 136))
    assert weakest > 2 * max(contrast[:50] + contrast[160:])
