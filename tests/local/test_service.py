"""One queue for all users of a machine, with real accounts."""

import json
import os
import re
import resource
import signal
import subprocess
import tempfile
import urllib.error
import urllib.request
from pathlib import Path
from types import SimpleNamespace

import grpc
import pytest

from support import images
from support.jobs import await_number, await_ranks, cpu_set, needs_root, parent_of, probe_lines
from support.paths import BIN, ROOT
from support.rankwise import eventually
from support.service import Accounts, Service

pytestmark = needs_root

UNTIL_GATE = [
    "--launcher",
    "none",
    "sh",
    "-c",
    "echo secret; until [ -e gate ]; do sleep .05; done",
]


@pytest.fixture(scope="module")
def people(programs):
    accounts = Accounts()
    try:
        team, operators = accounts.add_group("team"), accounts.add_group("operators")
        options = dict(alice=["--groups", team], bob=[], olga=["--groups", operators])
        options["daemon"] = ["--shell", "/usr/sbin/nologin"]
        users = {n: accounts.add_user(n, programs.parent / n, *o) for n, o in options.items()}
        yield SimpleNamespace(team=team, operators=operators, users=users)
    finally:
        accounts.remove()


@pytest.fixture
def service(people, programs, two_cores):
    folder = Path(tempfile.mkdtemp(dir=programs.parent))
    folder.chmod(0o755)
    options = ["--operators", people.operators, "--user-jobs", "20", "--log-limit", "1M"]
    cpus = two_cores[0] | two_cores[1]
    service = Service(folder, programs, options, preexec_fn=lambda: os.sched_setaffinity(0, cpus))
    for name, user in people.users.items():
        (folder / name).mkdir(0o700)
        os.chown(folder / name, user.pw_uid, user.pw_gid)
        setattr(service, name, service.cli_of(user, folder / name))
    try:
        service.start()
        yield service
        if unfinished := [job["id"] for job in service.root.json("jobs")]:
            service.root("cancel", *unfinished)
        eventually(lambda: not any(service.home.glob("tasks/*")), "the clean-up")
    finally:
        service.stop()


def rest_as(user, token=None):
    address = user.json("up")["rest_address"]
    headers = {"Authorization": f"Bearer {token or user('token').stdout.strip()}"}
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def call(path, body=None):
        data = json.dumps(body).encode() if body is not None else None
        try:
            with opener.open(
                urllib.request.Request(f"{address}/v1/{path}", data, headers)
            ) as reply:
                return reply.status, json.load(reply)
        except urllib.error.HTTPError as reply:
            return reply.code, json.load(reply)

    return call


def command_of(folder, *arguments):
    return {"command": {"arguments": arguments, "directory": str(folder), "launcher": "none"}}


def test_a_job_has_its_submitters_identity_groups_and_limits(service, people, programs):
    alice, bob = service.alice, service.bob
    script = "id -un; id -Gn; ulimit -Hn; grep -E '^(Uid|CapPrm)' /proc/$PPID/status; cat >made"
    few_files = dict(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (200, 300)))
    lines = alice("run", "--launcher", "none", "sh", "-c", script, input="hi", **few_files).stdout
    expected = [alice.name, alice.name, people.team, 300, "Uid:", *[alice.uid] * 4, "CapPrm:"]
    assert lines.split() == [*map(str, expected), "0" * 16]
    made = alice.folder / "made"
    assert (made.read_text(), made.stat().st_uid) == ("hi", alice.uid)

    ranks = probe_lines(bob("run", "-n", 2, programs / "probe").stdout)
    assert [rank["cpus"] for rank in ranks] == [rank["cpus"] for rank in bob.job(2)["placement"]]

    # Through the API, a job gets the limits of whoever fetched the token, and not those it names.
    rest = rest_as(bob, bob("token", **few_files).stdout.strip())
    wish = command_of(bob.folder, "sh", "-c", "id -u; ulimit -Hn")
    wish["command"]["limits"] = [{"resource": resource.RLIMIT_NOFILE, "soft": 900, "hard": 900}]
    wish["command"]["account"] = {"name": alice.name, "uid": alice.uid}
    job = rest("jobs", wish)[1]["id"]
    bob("wait", job)
    assert bob("logs", job).stdout.split() == [str(bob.uid), "300"]

    # Whether a closed folder has a file makes no difference to the answer.
    (alice.folder / "tool").symlink_to("/bin/true")
    for name in ["tool", "missing"]:
        job = rest("jobs", command_of(bob.folder, str(alice.folder / name)))[1]["id"]
        assert "Permission denied" in bob.await_state(job, "failed")["reason"]

    for folder, status in [(bob.folder, 0), (service.home, 1)]:
        script = f"#!/bin/sh\n#SBATCH --mem=100M --output={folder}/out\necho done\n"
        (bob.folder / "job.sh").write_text(script)
        bob("wait", bob.submit("job.sh"), status=status)
    assert (bob.folder / "out").stat().st_uid == bob.uid and not (service.home / "out").exists()
    assert "may not log in" in service.daemon("submit", "true", status=1).stderr


def test_nothing_of_roots_reaches_a_job_or_its_helpers(service):
    bob = service.bob
    look = "ls -l /proc/$$/fd/; grep -w _ses /proc/keys"
    # It runs while the supervisor settles the command, as the first program of the job's own.
    (bob.folder / "spy.c").write_text(
        "#include <stdlib.h>\n__attribute__((constructor)) static void spy(void) {"
        f'unsetenv("LD_PRELOAD"); system("({look}) | cat >>{bob.folder}/seen"); }}'
    )
    subprocess.run(["gcc", "-shared", "-o", "spy.so", "spy.c"], cwd=bob.folder, check=True)
    body = command_of(bob.folder, "true")
    variables = [f"LD_PRELOAD={bob.folder}/spy.so", "ASAN_OPTIONS=verify_asan_link_order=0"]
    body["command"].update(image={"path": "/missing"}, environment=variables)
    bob.await_state(rest_as(bob)("jobs", body)[1]["id"], "failed")
    seen = (bob.folder / "seen").read_text()
    assert " 2 -> " in seen and str(service.folder / "daemons.log") not in seen

    first, second = [bob("run", "--launcher", "none", "sh", "-c", look).stdout for _ in range(2)]
    assert re.findall(r" (\d+) -> ", first) == ["0", "1", "2"]
    keyrings = [re.findall(r"^(\w+) .* _ses:", text, re.M) for text in (first, second)]
    assert keyrings[0] and keyrings[0] != keyrings[1]


def test_a_job_leaves_nothing_and_its_file_limit_is_not_its_supervisors(service):
    alice = service.alice
    script = """cd "$OMPI_MCA_orte_tmpdir_base"; pwd; mkdir -p a/b/c; chmod 0 a/b; chmod 500 a .
        head -c 200000 /dev/zero; echo end >&2"""
    small = dict(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (65536, 65536)))
    done = alice("run", "--launcher", "none", "sh", "-c", script, **small)
    assert done.stdout.count("\0") == 200000 and done.stderr.endswith("end\n")
    scratch = Path(done.stdout.splitlines()[0])
    eventually(lambda: not scratch.exists(), "the clean-up")


def test_a_job_whose_account_was_barred_meanwhile_does_not_start(service):
    blocker = service.alice.submit("-n", 2, *UNTIL_GATE)
    job = service.bob.submit("--launcher", "none", "touch", "ran")
    subprocess.run(["/usr/sbin/usermod", "--shell", "/bin/false", service.bob.name], check=True)
    try:
        service.alice("cancel", blocker)
        assert "may not log in" in service.root.await_state(job, "failed")["reason"]
    finally:
        subprocess.run(["/usr/sbin/usermod", "--shell", "/bin/sh", service.bob.name], check=True)
    assert not (service.bob.folder / "ran").exists()


def test_users_are_kept_apart_on_every_transport(service, messages):
    alice, bob, olga = service.alice, service.bob, service.olga
    alice("run", "-n", 1, "--app", "secret-app", "--launcher", "none", "true")
    running = alice.submit("-n", 2, "--app", "secret-app", "--batch", "secret-batch", *UNTIL_GATE)
    keyed = {**command_of("/", "true"), "key": "same"}
    queued = rest_as(alice)("jobs", keyed)[1]
    eventually(lambda: alice("logs", running).stdout == "secret\n", "the log")
    rest = rest_as(bob)
    own = rest("jobs", keyed)[1]
    assert (own["owner"], own["key"], own["request"]["app"]) == (bob.name, "same", "true")
    assert rest("jobs", keyed)[1]["id"] == own["id"] != queued["id"]
    assert "core" in bob.job(own["id"])["reason"]

    for job in ["1", running, queued["id"], "99"]:
        for words in ["show", "logs", "wait", "cancel", "hold", "release", "rerun"]:
            assert f"there is no job '{job}'" in bob(words, job, status=1).stderr
        assert "there is no job" in bob("submit", "--after", job, "true", status=1).stderr
        for path, body in [("events", None), ("priority", {}), ("resize", {"ranks": 1})]:
            assert rest(f"jobs/{job}/{path}", body)[0] == 404
    for words in ["cancel --batch", "wait --batch", "rerun --batch", "submit --after-batch"]:
        program = ["true"] if "submit" in words else []
        assert "no batch" in bob(*words.split(), "secret-batch", *program, status=1).stderr
    assert rest("batches/cancel", {"batch": "secret-batch", "owner": alice.name})[0] == 403
    assert rest(f"jobs?owners={alice.name}")[0] == rest("plan", {"owner": alice.name})[0] == 403
    for app in ["secret-app", f"{alice.name}/secret-app"]:
        assert rest("apps/forget", {"app": app})[0] == rest(f"apps?app={app}")[0] == 404

    page = rest_as(bob, bob("dashboard", "--url").stdout.strip().partition("#token=")[2])
    for path in ["jobs?all=true", "watch", "usage", "apps", "nodes", "history", "status"]:
        for status, reply in [rest(path), page(path)]:
            assert status == 200 and "secret" not in str(reply) and alice.name not in str(reply)
    assert rest("nodes")[1]["nodes"][0]["jobs"] == []
    assert rest_as(alice)("nodes")[1]["nodes"][0]["jobs"] == [running]
    view = page("watch")[1]
    assert [job["id"] for job in view["jobs"]] == view["queue"]["jobs"] == [own["id"]]
    assert page("jobs", keyed)[0] == page("token", {})[0] == 403
    assert [app["app"] for app in alice.json("apps")] == ["secret-app"]

    with grpc.insecure_channel(
        bob.json("up")["grpc_address"], [("grpc.enable_http_proxy", 0)]
    ) as c:
        metadata = [("authorization", f"Bearer {bob('token').stdout.strip()}")]
        get = c.unary_unary("/rankwise.v1.Admin/GetJob")
        assert get(messages[0].JobRef(id=own["id"]).SerializeToString(), metadata=metadata)
        with pytest.raises(grpc.RpcError, match="there is no job"):
            get(messages[0].JobRef(id=running).SerializeToString(), metadata=metadata)

    # Of the state directory, a user can read or list only their running job's own files.
    files = [path for path in service.home.rglob("*") if not path.is_symlink()]
    assert {path.stat().st_mode & 0o066 for path in files if path.stat().st_uid == 0} == {0}
    assert {path.stat().st_mode & 0o777 for path in service.home.glob("tasks/*/job")} == {0o700}

    node = bob.json("nodes")[0]["name"]
    assert "only an operator" in bob("drain", node, status=1).stderr
    assert rest("stop", {"force": True})[0] == 403
    assert "system-wide" in bob("down", "--force").stderr
    assert "system-wide" in bob("up", "--owner-cores", 1, status=1).stderr
    private = {**bob.env, "RANKWISE_HOME": str(bob.folder / "own")}
    assert "not running" in bob("jobs", env=private, status=1).stderr

    assert [job["state"] for job in olga.json("jobs")] == ["running", "queued", "queued"]
    assert olga("logs", running).stdout == "secret\n"
    olga("drain", node)
    olga("cancel", running)
    assert "there is no job" in olga("rerun", running, status=1).stderr


def test_a_user_cannot_undo_what_an_operator_did(service):
    alice, olga = service.alice, service.olga
    sized = alice.submit("-n", "1..2", "--resizable", "restart", *UNTIL_GATE)
    alice.await_state(sized, "running")
    olga("hold", sized)
    assert "only an operator" in alice("submit", "--priority", 1, "true", status=1).stderr
    assert rest_as(alice)("plan", {"request": {"priority": 1}})[0] == 403
    assert rest_as(alice)("plan", {"request": {"pods": {"worker": {}}}})[0] == 400
    job = alice.submit("-n", 2, "--priority", -1, "--launcher", "none", "true")
    alice("priority", "--to", 0, job)
    assert "above 0" in alice("priority", "--to", 1, job, status=1).stderr
    for user in [alice, olga, alice]:
        user("hold", job)
    olga("priority", "--to", -5, job)

    service.stop()
    service.start()
    assert "until an operator releases it" in alice.job(job)["reason"]
    for words in [("release", job), ("release", sized), ("resize", sized, 1)]:
        assert "held by an operator" in alice(*words, status=1).stderr
    assert "above -5" in alice("priority", "--to", 0, job, status=1).stderr
    olga("release", job)
    alice("hold", job)
    alice("release", job)

    olga("priority", "--to", 10, job)
    alice("priority", "--to", 5, job)
    alice("cancel", job)
    again = rest_as(alice)("rerun", {"ids": [job]})[1]["ids"][0]
    assert alice.job(again)["request"]["priority"] == 0


def test_jobs_and_fair_share_outlive_a_restart(service, programs):
    alice, bob, olga = service.alice, service.bob, service.olga
    for user in [alice, bob]:
        user("run", "-n", 2, "--app", "a", "--launcher", "none", "sleep", 1 if user is alice else 0)
    follower = olga.start("run", "-n", 2, programs / "probe", "gate")
    eventually(lambda: olga("show", 3, status=None).returncode == 0, "the submission")
    await_ranks(olga, "3", 2)

    service.stop()
    service.start()
    first, second = [user.submit("-n", 2, "--launcher", "none", "-t", "1s", "true")
                     for user in [alice, bob]]  # fmt: skip
    (olga.folder / "gate").touch()
    output, _ = follower.communicate()
    assert follower.returncode == 0 and len(probe_lines(output)) == 2
    service.root("wait", first, second)
    assert bob.job(second)["start_time"] < alice.job(first)["start_time"]


def test_a_users_job_takes_its_cpuset_and_memory_limit_through_a_resize(service):
    alice = service.alice
    script = f"""grep Cpus_allowed_list /proc/self/status
        [ "$RANKWISE_RESIZED" ] && exec {service.programs}/hog 150 0 1 /
        until mv "$RANKWISE_RESIZE/offer" "$RANKWISE_RESIZE/accepted"; do sleep .05; done 2>&-"""
    blocker = service.bob.submit(*UNTIL_GATE)
    options = ["-n", "1..2", "--resizable", "restart", "--memory-per-rank", "100M"]
    job = alice.submit(*options, "--launcher", "none", "sh", "-c", script)
    eventually(lambda: alice("logs", job).stdout, "the start")
    alice("hold", job)
    service.bob("cancel", blocker)
    alice("resize", job, 2)
    alice("wait", job)
    _, before, _, after, _ = alice("logs", job).stdout.split()
    assert cpu_set(before) < cpu_set(after)


def test_one_user_cannot_take_up_the_service(service):
    alice, bob = service.alice, service.bob
    held = alice.submit("-n", 2, "--launcher", "none", "sh", "-c", "echo $$ >pid; exec sleep 600")
    alice("submit", "--array", "1-19", "--launcher", "none", "head", "-c", "3M", "/dev/urandom")
    assert "may have 20 unfinished jobs" in alice("submit", "true", status=1).stderr
    other = bob.submit("--launcher", "none", "head", "-c", "900K", "/dev/urandom")

    supervisor = parent_of(await_number(alice.folder / "pid"))
    service.stop()
    os.kill(supervisor, signal.SIGSTOP)
    service.start()
    service.root("cancel", held)
    alice("wait", *range(2, 21))
    alice("submit", "--array", "1-19", "--launcher", "none", "head", "-c", "3M", "/dev/urandom")
    alice("wait", *range(22, 41))
    assert sum(log.stat().st_blocks for log in service.home.glob("logs/*")) * 512 < 34 << 20
    assert "log was dropped" in alice("logs", 2).stdout
    assert len(alice("logs", 40, text=False).stdout) >= 1 << 20
    assert len(bob("logs", other, text=False).stdout) == 900 << 10


def test_the_units_are_valid(tmp_path):
    for unit in (ROOT / "deploy/systemd").glob("*.service"):
        built = re.sub(r"^(Exec\w+=)rankwise", rf"\1{BIN}/rankwise", unit.read_text(), flags=re.M)
        (tmp_path / unit.name).write_text(built)
    verify = ["systemd-analyze", "verify", "--man=no", *tmp_path.glob("*.service")]
    done = subprocess.run(verify, capture_output=True, text=True)
    assert done.returncode == 0 and "rankwise" not in done.stderr, done.stderr


def test_an_image_is_read_and_run_with_its_submitters_rights(service):
    alice, bob = service.alice, service.bob
    image = alice.folder / "image.tar"
    image.write_bytes(images.oci(images.busybox_layer()).archive())
    done = alice("run", "--launcher=none", "--image", image, "sh", "-c", "id -un; touch made")
    assert done.stdout == f"{alice.name}\n"
    assert {path.lstat().st_uid for path in alice.folder.rglob("*") if path != image} == {alice.uid}

    # Nor by naming what she has unpacked.
    for named in {"path": str(image)}, alice.job(1)["command"]["image"]:
        body = command_of(bob.folder, "true")
        body["command"].update(image=named, environment=[f"HOME={bob.folder}"])
        job = rest_as(bob)("jobs", body)[1]["id"]
        assert "Permission denied" in bob.await_state(job, "failed")["reason"]
