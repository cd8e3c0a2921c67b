"""`rankwise forecast`."""

import csv
import statistics
import subprocess

import pytest

from support.paths import ROOT, shared_data

ROWS = [(1000 + second, 100.5 + 50 * (second // 7 % 2) + second % 3) for second in range(120)]
CLEAN = "seconds,watts\n" + "".join(f"{seconds},{watts}\n" for seconds, watts in ROWS)


@pytest.fixture
def forecast(rankwise, tmp_path):
    def run(text, **options):
        (tmp_path / "series.csv").write_bytes(text.encode())
        return rankwise("forecast", "series.csv", "--ahead", 5, **options)

    return run


def test_each_row_is_predicted_from_itself_and_earlier_rows_alone(forecast):
    lines = forecast(CLEAN).stdout.splitlines()
    assert lines[:2] == ["unix_s,predicted_watts", "1005,100.500"]
    assert [float(line.split(",")[0]) for line in lines[1:]] == [row[0] + 5 for row in ROWS]
    assert forecast("".join(CLEAN.splitlines(True)[:60])).stdout.splitlines() == lines[:60]


def test_a_file_as_a_spreadsheet_saves_it_gives_the_same_result(forecast):
    expected = forecast(CLEAN).stdout
    for text in [
        "\ufeff" + CLEAN.partition("\n")[2].replace("\n", "\r\n"),
        "Node 7,\n\n" + CLEAN + ",\n",
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").replace("\n", "\tvips\n"),
    ]:
        assert forecast(text).stdout == expected


def test_a_bad_line_is_named(forecast):
    for text, cause in [
        ("1,100\n2,lots\n", "line 2: 'lots' is not a number of watts"),
        ("1,100\n2,nan\n", "line 2: 'nan'"),
        ("2,100\n1,100\n", "line 2: time runs backwards"),
        ("t,w\n2027-01-04 10:00,100\n", "line 2: '2027-01-04 10:00' is not a number of seconds"),
        ("", "no row"),
    ]:
        done = forecast(text, status=1)
        assert cause in done.stderr and done.stdout == ""


def test_it_beats_the_last_sample_on_recorded_power():
    folder = shared_data("power")
    series = [*sorted(folder.glob("nbody*_1hz.csv")), folder / "ramos-node-ipmi.csv"]
    table = subprocess.check_output([ROOT / "tools/bench/forecast", *series], text=True)
    ratios = [float(row["ratio"]) for row in csv.DictReader(table.splitlines())]
    assert len(ratios) == 4 and max(ratios) <= 0.85
    assert statistics.geometric_mean(ratios[:3]) <= 0.65
