"""Completion and manual pages."""

import os
import pty
import re
import select
import subprocess

import pytest
from support.paths import BIN
from support.rankwise import PATIENCE

SHELLS = {
    "bash": (["bash", "--norc"], """bind -x '"\\C-t": echo "<$READLINE_LINE>"; READLINE_LINE='"""),
    "zsh": (
        ["zsh", "--no-rcs"],
        "autoload compinit; compinit -D -u; bindkey -e; "
        'show() { print "<$BUFFER>"; BUFFER= }; zle -N show; bindkey "^T" show',
    ),
}


def on_path(rankwise):
    env = {**rankwise.env, "PATH": f"{BIN}:{os.environ['PATH']}", "TERM": "dumb"}
    return {name: value for name, value in env.items() if name not in ("MANPATH", "INPUTRC")}


def read_until(terminal, pattern):
    text = ""
    while not (found := re.search(pattern, text)):
        assert select.select([terminal], [], [], PATIENCE)[0], text
        text += os.read(terminal, 4096).decode(errors="replace")
    return found


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes(rankwise, tmp_path, shell):
    rankwise("run", "--launcher", "none", "true")
    node = rankwise.json("nodes")[0]["name"]
    (tmp_path / "jobs.txt").touch()
    command, set_up = SHELLS[shell]
    terminal, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    options = dict(env=on_path(rankwise), cwd=tmp_path, **streams)
    with subprocess.Popen(["setsid", "--ctty", *command], **options) as process:
        try:
            start = f"{set_up}; source <(rankwise completion {shell}); PS1=ready$((6*7))\n"
            os.write(terminal, start.encode())
            read_until(terminal, "ready42")
            for typed, added in [
                ("sub", "mit"),
                ("help us", "age"),
                ("submit --memory-per", "-rank"),
                ("simulate --sched", "ule"),
                ("run --layout sp", "read"),
                ("submit --file jobs.t", "xt"),
                ("run -n 2 -- cat jobs.t", "xt"),
                ("logs ", "1"),
                ("drain ", node),
                ("completion z", "sh"),
            ]:
                os.write(terminal, f"rankwise {typed}\t\x14".encode())
                assert read_until(terminal, "<(rankwise .*)>")[1].rstrip(" =") == (
                    f"rankwise {typed}{added}"
                )
        finally:
            process.kill()
            os.close(terminal)
            os.close(theirs)


def test_man_has_all_that_help_has(rankwise):
    def man(page):
        env = {**on_path(rankwise), "MANWIDTH": "400", "LC_ALL": "C.UTF-8"}
        done = subprocess.run(["man", "--warnings", page], env=env, capture_output=True, text=True)
        assert done.returncode == 0 and done.stderr == ""
        return done.stdout

    overview = man("rankwise")
    commands = re.findall(r"^  (\w+)", rankwise("--help").stdout.split("Commands:")[1], re.M)
    for command in commands:
        assert f"rankwise-{command}(1)" in overview
        assert (BIN.parent / f"share/man/man1/rankwise-{command}.1").exists()
    for command in ("submit", "jobs", "simulate", "completion"):
        page = man(f"rankwise-{command}")
        for line in rankwise(command, "--help").stdout.splitlines()[2:]:
            if line.startswith("  "):
                assert all(part in page for part in re.split("  +", line)), line
