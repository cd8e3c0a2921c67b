"""Everything that rankwise prints, serves and logs: it has no secret, and users' text is inert."""

import re

from support.jobs import PROBE
from support.ports import free_ports
from support.programs import curl

SECRET = "planted-7f3a9c"
HOSTILE = '=1+1\x1b[2J\u009b6n"} 1\r\nforged: 1 $(touch ran)'
# Other users of the machine can read these.
ANCESTORS = """
p=$$; for _ in 1 2 3; do cat /proc/$p/cmdline; p=$(awk '/^PPid/ {print $2}' /proc/$p/status); done
"""


def make_jobs(rankwise):
    """Jobs 1 to 6, in every state, and what the commands that made them printed."""
    names = ["--app", HOSTILE, "--batch", HOSTILE]
    one = ["--launcher", "none", *names, "--"]
    commands = [
        ["run", *one, "sh", "-c", f'test "${{#PASSWORD}}" = {len(SECRET)} && touch seen'],
        ["run", "-n", 1, *names, "--", "sh", "-c", ANCESTORS + "exit 3", "name"],
        ["submit", *one, "sh", "-c", "kill -SEGV $$", HOSTILE],
        ["wait", 3],
        ["submit", "-n", 2, *names, "--", PROBE, "gate"],
        ["submit", "--array", "1", *one, "true", HOSTILE],
        ["rerun", 2],
        ["submit", *one, HOSTILE],
        ["submit", "-n", 99, *names, "--", "true"],
    ]
    done = [rankwise(*command, status=None, errors="replace") for command in commands]
    assert [bool(each.returncode) for each in done] == [0, 1, 0, 1, 0, 0, 0, 1, 1], done
    assert re.search("mpirun|prterun", done[1].stdout)
    rankwise.await_state(4, "running")
    return {str(each.args): each.stdout + each.stderr for each in done}


def ask_commands(rankwise):
    commands = [["jobs", "--all"], ["nodes"], ["apps"], ["usage"], ["plan", "--app", HOSTILE]]
    commands += [["apps", "show", HOSTILE], ["jobs", "--batch", HOSTILE], ["top"], ["doctor"]]
    commands += [["show", job] for job in range(1, 7)]
    commands += [[*command, "--json"] for command in commands]
    commands += [["usage", "--csv"], ["logs", 2], ["logs", 3], ["show", HOSTILE]]
    done = [rankwise(*command, status=None) for command in commands]
    return {str(each.args): each.stdout + each.stderr for each in done}


def ask_api(rest):
    """Each method that only reads, as the API itself lists them, and each action on a job."""
    replies = {}
    for route, verbs in rest("/v1/openapi.json")[1]["paths"].items():
        for job in range(1, 7) if "{id}" in route else [0]:
            path = route.replace("{id}", str(job))
            if route.endswith(("/wait", "/watch")):
                replies[path] = rest(path + "?timeout_seconds=0.01")
            elif "get" in verbs:
                replies[path] = rest(path + "?all=true" * (route == "/v1/jobs"))
            elif job == 5:
                replies[path] = rest(path, {})
    assert replies["/v1/jobs/1/events"][0] == replies["/v1/jobs/5/cancel"][0] == 200
    return {path: str(reply) for path, reply in replies.items()}


def test_no_output_has_a_secret_or_obeys_a_name(rankwise, request):
    rankwise.env["PASSWORD"] = SECRET
    rankwise("up", "--metrics-port", port := free_ports(2))
    shown = {**make_jobs(rankwise), **ask_commands(rankwise)}
    token = (rankwise.home / "metrics-token").read_text()
    metrics = [curl(f"http://127.0.0.1:{port + i}/metrics", token=token)[1] for i in (0, 1)]
    served = ask_api(request.getfixturevalue("rest"))
    shown.update({log.name: log.read_text() for log in rankwise.home.glob("*.log")})

    assert (rankwise.folder / "seen").exists() and not (rankwise.folder / "ran").exists()
    for source, text in {**shown, **served, **dict(enumerate(metrics))}.items():
        assert SECRET not in text, source
    assert sum("forged" in text for text in shown.values()) > 20
    for source, text in shown.items():
        assert not re.search("\x1b|\u009b|^forged", text, re.MULTILINE), source
    for text in metrics:
        assert "rankwise_build_info" in text and "\nforged" not in text
    # The database has the environment, for a rerun.
    assert rankwise.home.stat().st_mode & 0o077 == 0
