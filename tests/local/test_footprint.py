"""What a job takes up: memory, cores and room for its log."""

import re

import pytest

from support.jobs import needs_root
from support.rankwise import eventually

MIB = 1 << 20


@needs_root
@pytest.mark.parametrize("uid", [0, 65534], ids=["by a cgroup", "by watching"])
def test_a_job_is_held_to_the_memory_that_it_states(as_user, programs, two_cores, uid):
    user, hog = as_user(uid), programs / "hog"
    # Counted once for each process, the shared pages would be twice the limit.
    within = user.submit("--memory", "160M", "--launcher", "none", hog, 5, 80, 4, "gate")
    eventually(lambda: user("logs", within).stdout.count("full") == 4, "the neighbour")
    assert any(user.home.glob("tasks/*/memory")) == (uid == 0)

    # The script would go on, and SIGTERM would not stop it.
    script = f"trap '' TERM; {hog} 80 0 3 never; sleep 600"
    done = user("run", "--memory-per-rank", "100M", "--launcher", "none", "sh", "-c", script,
                status=137)  # fmt: skip
    assert re.search(r"exceeding its memory limit of 100(\.0)? MiB, at a peak of \d", done.stderr)
    assert 99 * MIB <= user.job(2)["peak_memory"] <= (101 if uid == 0 else 260) * MIB

    (user.folder / "gate").touch()
    user("wait", within)
    assert 80 * MIB <= user.job(within)["peak_memory"] <= 130 * MIB


def test_show_says_what_a_job_wasted(rankwise):
    idle = rankwise.submit("--memory", "1G", "--launcher", "none", "sleep", "1.5")
    rankwise("run", "--launcher", "none", "true")
    rankwise("wait", idle)
    job, shown = rankwise.job(idle), rankwise("show", idle).stdout
    assert 0 < job["cpu_efficiency"] < 0.1 and 0 < job["peak_memory"] < 50 * MIB
    assert re.fullmatch(r"its cores were idle \d+% .*; it used .* try --memory \d+M", job["advice"])
    assert re.search(r"CPU efficiency +\d%\nPeak memory +[\d.]+ .iB\nAdvice +its cores", shown)
    assert "never fit" in rankwise("submit", "--memory", "900T", "true", status=3).stderr


def test_a_long_log_keeps_its_start_and_its_end(rankwise):
    rankwise("up", "--log-limit", "1M")
    job = rankwise.submit("--launcher", "none", "seq", 2_000_000)
    rankwise("wait", job)
    whole = "".join(f"{line}\n" for line in range(1, 2_000_001))
    log = rankwise("logs", job)
    assert log.stdout == whole[: MIB // 2] + whole[MIB // 2 - len(log.stdout) :]
    assert MIB <= len(log.stdout) <= 1.1 * MIB and "were dropped here" in log.stderr
    assert (rankwise.home / f"logs/{job}.log").stat().st_blocks * 512 <= 1.1 * MIB
