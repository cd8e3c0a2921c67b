"""Jobs in containers, with the real crun, skopeo and umoci."""

import gzip
import json
import os
import signal
import subprocess
import tarfile
import tempfile
from pathlib import Path

import pytest

from support import images
from support.images import OTHER, Layout, link, member, oci, tar
from support.jobs import (
    PROBE,
    await_number,
    await_ranks,
    cpu_set,
    is_alive,
    needs_root,
    probe_lines,
)
from support.paths import BUILD
from support.rankwise import eventually

BASE = images.busybox_layer()
ALONE = ["--launcher", "none"]
NAMESPACES = ["mnt", "pid", "ipc", "uts"]


@pytest.fixture(scope="module")
def shelf():
    """A folder of images that any user can read."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o755)
        (Path(name) / "root").mkdir()
        subprocess.run(["tar", "-x", "-C", f"{name}/root"], input=BASE, check=True)
        yield Path(name)


@pytest.fixture(scope="module")
def mpi_image(shelf):
    programs = PROBE, BUILD / "tests/throughput", BUILD / "tests/elastic"
    return images.build_mpi_image("openmpi", shelf / "mpi.tar", *programs)


@pytest.fixture(params=["self", pytest.param("rootless", marks=needs_root)])
def user(request):
    if request.param == "self":
        return request.getfixturevalue("rankwise")
    return request.getfixturevalue("as_user")(4321, extra_groups=[4322])


def shell(rankwise, image, script, *options, **how):
    return rankwise("run", *ALONE, "--image", image, *options, "sh", "-c", script, **how)


def saying(word):
    return tar(member("word", word.encode()))


def save(folder, name, data):
    (folder / name).write_bytes(data)
    return name


def test_ranks_are_bound_and_share_memory(user, mpi_image):
    job = user.submit("-n", 2, "--image", mpi_image, "probe", "gate")
    ranks = await_ranks(user, job, 2)
    placement = user.job(job)["placement"]
    assert [rank["cpus"] for rank in ranks] == [binding["cpus"] for binding in placement]
    assert [rank["ranks"] for rank in ranks] == [2, 2]
    assert str(user.folder) not in Path("/proc/self/mounts").read_text()
    assert len(json.loads(user("images", "--json", "prune").stdout)) == 1  # it is in use
    (user.folder / "gate").touch()
    user("wait", job)

    # With no other transport allowed. Open MPI complains if it cannot copy between processes.
    env = {"OMPI_MCA_btl": "self,vader", "OMPI_MCA_btl_vader_single_copy_mechanism": "cma"}
    done = user("run", "-n", 2, "--image", mpi_image, "throughput", 1, env={**user.env, **env})
    assert (done.stderr, json.loads(done.stdout)["large"] > 0) == ("", True)
    assert json.loads(user("images", "--json", "prune").stdout) == []


def test_a_script_starts_the_images_mpirun(rankwise, mpi_image):
    done = shell(rankwise, mpi_image, "mpirun probe", "-n", 1)
    (rank,) = probe_lines(done.stdout)
    assert cpu_set(rank["cpus"]) <= cpu_set(rankwise.job(1)["placement"][0]["cpus"])


def test_a_job_grows_within_its_container(rankwise, mpi_image):
    blocker = rankwise.submit(*ALONE, "sleep", 600)
    options = ["--resizable", "memory", "--image", mpi_image, "--mount", "/usr/bin/env:ro"]
    job = rankwise.submit("-n", "1..2", *options, "elastic", 1003, "gate")
    await_ranks(rankwise, job, 1)
    rankwise("hold", job)
    rankwise("cancel", blocker)
    rankwise("resize", job, 2)
    (rankwise.folder / "gate").touch()
    rankwise("wait", job)
    assert [rank["ranks"] for rank in probe_lines(rankwise("logs", job).stdout)].count(2) == 2


def test_the_launcher_is_that_of_the_images_mpi(rankwise, tmp_path, mpich_probe):
    image = images.build_mpi_image("mpich", tmp_path / "mpich.tar", mpich_probe)
    done = rankwise("run", "-n", 2, "--image", image, "probe", ".", 7, status=7)
    assert [rank["ranks"] for rank in probe_lines(done.stdout)] == [2, 2]


def test_what_a_job_sees(user, shelf):
    uid = user.popen.get("user", os.geteuid())
    for kind in NAMESPACES:
        ours = os.readlink(f"/proc/self/ns/{kind}")
        assert ours not in shell(user, shelf / "root", f"readlink /proc/self/ns/{kind}").stdout

    assert shell(user, shelf / "root", "ls /proc/1/fd").stdout.split() == ["0", "1", "2"]

    script = "id -u; cat; touch made /tmp/scratch /dev/shm/block; stat -f -c '%b %S' /dev/shm"
    script += f"; touch /new /bin/new /.rankwise/shim; ls {shelf}; exit 9"
    done = shell(user, shelf / "root", script, input="typed\n", umask=0o027, status=9)
    who, typed, shared = done.stdout.splitlines()
    blocks, block_size = map(int, shared.split())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")
    assert (who, typed, blocks * block_size >= memory / 2) == (str(uid), "typed", True)
    assert done.stderr.count("Read-only") == 3 and "No such file" in done.stderr
    made = (user.folder / "made").stat()
    assert (made.st_uid, made.st_mode & 0o777) == (uid, 0o640)
    assert [path.name for path in (shelf / "root").iterdir()] == ["bin"]


@needs_root
def test_a_user_has_their_own_rights_alone(as_user, shelf):
    user = as_user(4321, extra_groups=[4322])
    for name, group in ("ours", 4322), ("theirs", 4323):
        (shelf / name).write_bytes(oci(BASE).archive())
        os.chown(shelf / name, 0, group)
        (shelf / name).chmod(0o640)
    assert "Permission denied" in shell(user, shelf / "theirs", "true", status=1).stderr
    script = "cat /s/ours >/dev/null && ! cat /s/theirs && grep CapEff /proc/self/status"
    done = shell(user, shelf / "ours", script, "--mount", f"{shelf}:/s")
    assert int(done.stdout.split()[1], 16) == 0


def test_without_user_namespaces_the_cause_is_named(rankwise, shelf):
    deny = "echo 0 >/proc/sys/user/max_user_namespaces && exec setpriv --bounding-set=-all "
    command = ["unshare", "--map-root-user", "sh", "-c", deny + '"$@"', "sh", rankwise.program]
    command += ["submit", *ALONE, "--image", shelf / "root", "true"]
    done = subprocess.run(command, env=rankwise.env, capture_output=True, text=True)
    assert done.returncode == 1 and "need root or a user namespace" in done.stderr


def test_mounts_and_environment(rankwise, tmp_path):
    work, data = tmp_path / "a:b, c", tmp_path / "data"
    work.mkdir(), data.mkdir()
    (data / "input").write_text("given\n")
    subprocess.run(["tar", "-x", "-C", work, "--one-top-level=root"], input=BASE, check=True)
    layer = tar(link("in", "/srv/real"), member("srv/real/own", b"own\n"))
    image = save(work, "i.tar", oci(BASE, layer, env=["A=image", "PATH=/bin:/x"]).archive())

    env = {**rankwise.env, "A": "caller", "B": "\udcff", "LD_LIBRARY_PATH": "/host"}
    script = 'echo "$A $B $PATH $LD_LIBRARY_PATH."; cat /in/own /in/data/input; touch /in/data/x'
    options = dict(cwd=work, env=env, status=1, errors="surrogateescape")
    done = shell(rankwise, image, script, "--mount", "../data:/in/data:ro", **options)
    assert done.stdout.startswith("image \udcff ")
    assert done.stdout.endswith("/bin:/x .\nown\ngiven\n") and "Read-only" in done.stderr
    assert "Read-only" in shell(rankwise, "root", "touch root/x", cwd=work, status=1).stderr
    assert "/gone" in shell(rankwise, work / "root", "true", "--mount", "/gone", status=1).stderr
    assert "needs --image" in rankwise("run", "--mount", data, "true", status=2).stderr


def test_a_job_ends_as_without_an_image(user, shelf):
    def start(script, *options):
        (user.folder / "ready").unlink(missing_ok=True)
        job = user.submit(*ALONE, "--image", shelf / "root", *options, "sh", "-c", script)
        await_number(user.folder / "ready")
        return job

    tidy = "trap 'echo tidied; exit' TERM; echo 1 >ready; while :; do sleep 0.1; done"
    job = start(tidy)
    user("cancel", job)
    assert "tidied" in user("logs", job).stdout and user.job(job)["exit_code"] == 143

    job = start(f"({tidy}) & until [ -e ready ]; do sleep 0.01; done; kill -SEGV $$")
    assert user.await_state(job, "failed")["exit_code"] == 128 + signal.SIGSEGV
    assert "tidied" in user("logs", job).stdout
    assert (
        "time limit" in shell(user, shelf / "root", "sleep 99", "--time=0.2s", status=None).stderr
    )

    hoard = "a=x; while [ ${#a} -lt 200000000 ]; do a=$a$a; done; sleep 99"
    done = shell(user, shelf / "root", hoard, "--memory-per-rank=64M", status=137)
    assert "memory" in done.stderr

    job = start("echo 1 >ready; exec env -i sleep 999")
    supervisor = next(
        int(pid)
        for children in Path(f"/proc/{user.daemon('agent')}/task").glob("*/children")
        for pid in children.read_text().split()
        if b"supervisor" in Path(f"/proc/{pid}/cmdline").read_bytes()
    )
    family = [supervisor]
    for pid in family:
        family += map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())
    assert len(family) == 4  # with crun, the first process and the program
    os.kill(supervisor, signal.SIGKILL)
    user.await_state(job, "failed")
    eventually(lambda: not any(map(is_alive, family)), "the container to go")


def test_every_format_gives_the_same_files(rankwise, tmp_path):
    first = tar(member("word", b"old"), member("gone"), member("locked/file", mode=0))
    second = tar(
        member("word", b"new"),
        member(".wh.gone"),
        member("locked", type=tarfile.DIRTYPE, mode=0o500),
    )
    layers = BASE, first, second
    flat, nested, tagged = Layout(), Layout(), Layout()

    def both(layout):
        return layout.image(BASE, architecture=OTHER, listed=True), layout.image(
            *layers, compression="+gzip", listed=True
        )

    nested.index(nested.blob("index.v1+json", {"manifests": both(nested)}))
    tagged.index(tagged.image(BASE, tag="1"), tagged.image(*layers, tag="solver:2"))
    oci(*layers, compression="+zstd").write(tmp_path / "layout")
    for name in [
        "layout",
        save(tmp_path, "flat.tar", flat.index(*both(flat)).archive()),
        save(tmp_path, "nested.tar.gz", gzip.compress(nested.archive())),
        save(tmp_path, "tag:ged.tar", tagged.archive()) + ":2",
        save(tmp_path, "docker.tgz", gzip.compress(images.docker_archive(*layers))),
    ]:
        assert shell(rankwise, name, "[ ! -e /gone ] && cat /word").stdout == "new", name
    digests = [rankwise.job(job)["command"]["image"]["digest"] for job in range(1, 5)]
    assert set(digests) == {images.digest(images.configuration(layers))}
    assert "1, solver:2" in shell(rankwise, "tag:ged.tar", "true", status=1).stderr


def test_an_image_is_unpacked_once_and_a_job_keeps_its_own(rankwise, tmp_path):
    tools = tmp_path / "tools"
    tools.mkdir()
    image = save(tmp_path, "i.tar", oci(BASE, saying("first")).archive())
    (rankwise.home / "images/draft/left/behind").mkdir(0o700, parents=True)
    rankwise.home.chmod(0o700)

    gate = rankwise.submit("-n", 2, PROBE, "gate")
    arguments = ["submit", *ALONE, "--image", image, "cat", "/word"]
    together = [rankwise.start(*arguments) for _ in range(3)]
    jobs = [process.communicate()[0].strip() for process in together]
    assert [entry["source"] for entry in rankwise.json("images")] == [str(tmp_path / image)]
    assert not (rankwise.home / "images/draft").exists()

    # Any of these, first on PATH, would fail a second unpacking.
    for tool in "tar", "skopeo", "umoci":
        (tools / tool).write_text("#!/bin/sh\nexit 1\n")
        (tools / tool).chmod(0o755)
    env = {**rankwise.env, "PATH": f"{tools}:{os.environ['PATH']}"}
    jobs.append(rankwise(*arguments, env=env).stdout.strip())

    save(tmp_path, image, oci(BASE, saying("later")).archive())
    rankwise(*arguments, env=env, status=1)
    jobs.append(rankwise(*arguments).stdout.strip())
    (tmp_path / "gate").touch()
    rankwise("wait", gate, *jobs)
    assert [rankwise("logs", job).stdout for job in jobs] == ["first"] * 4 + ["later"]

    rankwise("images", "prune")
    stale, fresh = rankwise("rerun", jobs[0], jobs[-1]).stdout.split()
    rankwise("wait", stale, fresh, status=1)
    assert "now holds another image" in rankwise("logs", stale).stdout
    assert rankwise("logs", fresh).stdout == "later"


def test_batches_and_the_api(rankwise, rest, tmp_path):
    for word in "ab":
        save(tmp_path, word, oci(BASE, saying(word)).archive())
    lines = "".join(f"--image {word} cat /word\n" for word in "aba")
    jobs = rankwise("submit", *ALONE, "--file", "-", input=lines).stdout.split()
    command = {"arguments": ["cat", "/word"], "directory": str(tmp_path), "launcher": "none"}
    command["environment"] = [f"RANKWISE_HOME={rankwise.home}"]
    for name in "b", "missing":
        image = {"path": str(tmp_path / name)}
        jobs.append(rest("/v1/jobs", {"command": {**command, "image": image}})[1]["id"])
    assert "missing: cannot find it" in rankwise.await_state(jobs.pop(), "failed")["reason"]
    rankwise("wait", *jobs)
    assert [rankwise("logs", job).stdout for job in jobs] == list("abab")
    assert len({rankwise.job(job)["request"]["input"] for job in jobs[:3]}) == 2


def test_a_bad_image_is_refused_by_name(rankwise, tmp_path, shelf):
    good = oci(BASE, saying("sound"), compression="+gzip").archive()
    swapped = oci(BASE, saying("sound")).archive().replace(b"sound", b"other")
    unlisted, foreign = oci(BASE), Layout()
    unlisted.files["index.json"] = b'{"manifests": ['
    foreign.index(foreign.image(BASE, architecture=OTHER, listed=True))
    elf = bytearray(Path("/bin/busybox").read_bytes())
    elf[18] = {"arm64": 183, "amd64": 62}[OTHER]
    (tmp_path / "foreign-root/bin").mkdir(parents=True)
    (tmp_path / "foreign-root/bin/sh").write_bytes(elf)
    (tmp_path / "bare").mkdir()
    os.mkfifo(tmp_path / "pipe")

    for name, cause in {
        "absent": "cannot find it",
        "pipe": "not a regular file",
        "bare": "'true' not found",
        "foreign-root": f"is for {OTHER}",
        save(tmp_path, "text", b"no archive\n" * 99): "not look like a tar archive",
        save(tmp_path, "files", BASE): "neither an OCI archive",
        save(tmp_path, "short", good[: len(good) // 2]): "Unexpected EOF",
        save(tmp_path, "swapped", swapped): "igest",
        save(
            tmp_path, "lying", images.docker_archive(saying("sound")).replace(b"sound", b"other")
        ): "igest",
        save(tmp_path, "unlisted", unlisted.archive()): "index.json is broken",
        save(tmp_path, "other", oci(BASE, architecture=OTHER).archive()): f"is for linux/{OTHER}",
        save(tmp_path, "others", foreign.archive()): f"no tag for {OTHER}",
    }.items():
        said = rankwise("submit", *ALONE, "--image", name, "true", status=1).stderr
        assert f"image {tmp_path / name}: " in said and cause in said
    assert (
        "--launcher none" in rankwise("submit", "--image", shelf / "root", "true", status=1).stderr
    )
    assert rankwise.json("images") == []


def test_an_archive_writes_nothing_outside_its_folder(rankwise, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "kept").write_text("as it was")
    climb = "../" * 20 + str(outside)
    escapes = [
        [member(f"{climb}/new"), member(f"{outside}/new")],
        [link("out", outside), member("out/new"), member("out/.wh.kept")],
        [link("up", climb), member("up/kept", b"changed"), link("etc", outside)],
        [link("hard", f"{climb}/kept", tarfile.LNKTYPE), member("hard", b"changed")],
    ]
    for number, members in enumerate(escapes):
        for place, data in enumerate(
            [oci(BASE, tar(*members)).archive(), oci(BASE).archive(*members)]
        ):
            name = save(tmp_path, f"{number}-{place}.tar", data)
            done = shell(rankwise, name, "true", status=None)
            assert done.returncode == 0 or f"{name}: cannot unpack it" in done.stderr
    rankwise("images", "prune")
    assert {path.name: path.read_text() for path in outside.iterdir()} == {"kept": "as it was"}
