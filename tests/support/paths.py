"""Where things are."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("RANKWISE_BUILD", "build")
BIN = BUILD / "bin"


def shared_data(name):
    """Other people's data, which lies beside the project, not in it."""
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"../shared/data/{name} is not there")
    return path
