"""The agent's governor, against tables of time and power that it never sees."""

import importlib
from statistics import fmean

import pytest
from support.paths import ROOT, shared_data


@pytest.fixture
def energy(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tools/bench")
    return importlib.import_module("energy")


def test_measured_tables(energy):
    for name, file in energy.TABLES.items():
        apps = energy.measured_apps(shared_data("powercap") / file)
        runs = [energy.play(app, "--runs=8") for app in apps]
        saved = [fmean(run.saved for run in some) for some in runs]
        assert fmean(saved) >= (0.2 if name.startswith("STREAM") else 0), name
        assert min(saved) > -fmean(app.noise() for app in apps), name
        assert max(run.slowdown for some in runs for run in some) <= energy.ALLOWED, name


@pytest.mark.parametrize("allowed, nodes", [(0.03, 1), (0.1, 1), (0.3, 1), (0.1, 4)])
def test_made_up_tables(energy, allowed, nodes):
    options = "--runs=2", f"--allowed={allowed}", f"--nodes={nodes}"
    runs = [run for app in energy.made_up_apps(30, seed=7) for run in energy.play(app, *options)]
    assert max(run.slowdown for run in runs) < allowed + 0.015
    assert fmean(run.saved for run in runs) > 0.01
    assert fmean(abs(run.believed_slowdown - run.slowdown) for run in runs) < 0.015
