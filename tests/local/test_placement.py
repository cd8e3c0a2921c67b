"""Where `rankwise plan` puts a job, on machines that are described to it."""

import csv
import itertools
import random
import subprocess
from collections import Counter
from xml.etree import ElementTree

import pytest
from support.jobs import PROBE, cpu_set, probe_lines
from support.paths import shared_data
from support.plans import Machine, plan_for, used
from support.programs import require_open_mpi_4

TWO_SOCKETS = "package:2 numa:1 l3:2 core:4 pu:1"
THIRTY_TWO_NUMA_NODES = "package:4 numa:8 l3:1 core:4 pu:2"


def node(name="a", topology=TWO_SOCKETS, **fields):
    return {"name": name, "topology": str(topology), **fields}


def real(name):
    return shared_data("topologies") / f"{name}.xml"


def ranks_by(plan, field):
    return Counter(binding[field] for binding in plan["placement"])


def check_random_plan(rankwise, topology, machine, pick):
    cores = machine.cores
    busy = {min(core) for core in pick.sample(cores, pick.randrange(len(cores)) // 2)}
    free = [core for core in cores if not core & busy]
    count, width = pick.choice([1, 1, 3]), min(pick.choice([1, 1, 2, 3, 7]), len(free))
    ranks = pick.randint(1, count * (len(free) // width))
    extra = pick.choice(["", "--layout=spread", "--near=gpu", "--bandwidth-per-rank=15"]).split()
    nodes = [node(topology=topology, count=count, busy=sorted(busy))]
    plan = plan_for(rankwise, nodes, "-n", ranks, "--cores-per-rank", width, *extra)

    assert [binding["rank"] for binding in plan["placement"]] == list(range(ranks))
    taken = Counter()
    for binding in plan["placement"]:
        cpus = cpu_set(binding["cpus"])
        own = [core for core in free if core <= cpus]
        assert len(own) == width and set().union(*own) == cpus
        taken.update((binding["node"], core) for core in own)
        mems = cpu_set(binding["mems"])
        assert mems and mems <= machine.memories.keys()
        for core in own:
            local = {memory for memory, near in machine.memories.items() if core <= near}
            assert mems & local or not local
    assert set(taken.values()) == {1}


def test_plans_are_valid_and_of_whole_cores_on_real_machines(rankwise):
    topologies = sorted(shared_data("topologies").glob("*.xml"))
    assert len(topologies) >= 16
    for topology in topologies:
        machine, pick = Machine.of(topology), random.Random(topology.name)
        for _ in range(6):
            check_random_plan(rankwise, topology, machine, pick)


@pytest.mark.parametrize("topology", ["package:2 numa:8 core:4 pu:1", THIRTY_TWO_NUMA_NODES])
def test_plans_are_valid_and_of_whole_cores_on_many_numa_nodes(rankwise, topology):
    machine, pick = Machine.of(topology), random.Random(1)
    for _ in range(20):
        check_random_plan(rankwise, topology, machine, pick)


def test_cores_with_no_memory_of_their_own_use_the_nearest(rankwise, tmp_path):
    described = "package:2 group:2 numa:1(memory=4GB) core:2 pu:1"
    command = ["lstopo-no-graphics", "--input", described, "--of", "xml"]
    root = ElementTree.fromstring(subprocess.check_output(command))
    (empty := root.find(".//object[@type='NUMANode'][@os_index='3']")).set("local_memory", "0")
    empty[:] = []
    ElementTree.ElementTree(root).write(tmp_path / "machine.xml")
    nodes = [node(topology="machine.xml", busy="0-5")]
    for options in [], ["--memory-per-rank", "1G"]:
        assert used(plan_for(rankwise, nodes, "-n", 2, *options), "mems") == {"2"}


def test_a_job_takes_the_fewest_of_32_numa_nodes(rankwise):
    machine, pick = Machine.of(THIRTY_TWO_NUMA_NODES), random.Random(2)
    for _ in range(20):
        busy = {min(core) for core in pick.sample(machine.cores, 50)}
        rooms = [(len(cpus) - 2 * len(cpus & busy)) // 2 for cpus in machine.memories.values()]
        ranks = pick.randint(1, sum(rooms))
        totals = itertools.accumulate(sorted(rooms, reverse=True))
        nodes = [node(topology=THIRTY_TWO_NUMA_NODES, busy=sorted(busy))]
        plan = plan_for(rankwise, nodes, "-n", ranks)
        assert len(used(plan, "mems")) == 1 + sum(total < ranks for total in totals)


@pytest.mark.parametrize(
    "fields, options, cpus",
    [
        ({"busy": "0"}, "-n 4", "4-7"),
        ({"busy": "8-9,12-15"}, "-n 2", "10-11"),
        ({"busy": "0,4,8-10"}, "-n 4", "12-15"),
        ({"bandwidth_gbs": 100, "bandwidth_used_gbs": [80, 5]}, "-n 4", "8-11"),
        ({"bandwidth_gbs": 100}, "-n 4 --bandwidth-per-rank 10", "0-3"),
        ({"bandwidth_gbs": 100}, "-n 8 --bandwidth-per-rank 25", "0-1,4-5,8-9,12-13"),
        ({"bandwidth_gbs": 100}, "-n 8 --bandwidth-per-rank 25 --layout pack", "0-7"),
        ({}, "-n 4 --layout spread", "0,4,8,12"),
        ({"busy": "1,8-15"}, "-n 1 --cores-per-rank 2", "2-3"),
    ],
)
def test_cores_within_a_node(rankwise, fields, options, cpus):
    plan = plan_for(rankwise, [node(**fields)], *options.split())
    assert cpu_set(",".join(used(plan, "cpus"))) == cpu_set(cpus)


def test_a_hungry_job_takes_bandwidth_where_it_is_left(rankwise):
    nodes = [node(bandwidth_gbs=100, bandwidth_used_gbs=[60, 0])]
    plan = plan_for(rankwise, nodes, "-n", 7, "--bandwidth-per-rank", 20)
    assert ranks_by(plan, "mems") == {"0": 2, "1": 5}
    assert "spread for bandwidth" in plan["decision"]["why_place"]


def test_a_threaded_rank_stays_in_one_cache(rankwise):
    plan = plan_for(rankwise, [node()], "-n", 4, "--cores-per-rank", 3)
    assert used(plan, "cpus") == {"0-2", "4-6", "8-10", "12-14"}


def test_memory_is_counted_for_each_numa_node(rankwise):
    nodes = [node(topology="package:2 numa:1(memory=9GB) core:8 pu:1")]
    plan = plan_for(rankwise, nodes, "-n", 6, "--memory-per-rank", "2G")
    assert ranks_by(plan, "mems") == {"0": 4, "1": 2}


def test_huge_pages_are_counted_for_each_numa_node(rankwise):
    nodes = [node(topology=real("xeon-cascadelake-2s-aws-g4dn"))]  # 10.3G in each
    plan = plan_for(rankwise, nodes, "-n", 8, "--huge-pages-per-rank", "2G")
    assert sorted(ranks_by(plan, "mems").values()) == [3, 5]
    plan = plan_for(rankwise, nodes, "-n", 2, "--huge-pages-per-rank", "2G", "--layout", "spread")
    assert ranks_by(plan, "mems") == {"0": 1, "1": 1}
    options = ["--cluster", "site.yaml", "-n", 11, "--huge-pages-per-rank", "2G"]
    assert "huge pages" in rankwise("plan", *options, status=3).stderr


def test_ranks_go_near_their_devices(rankwise):
    naples = real("epyc-naples-2s-8numa")  # GPUs at NUMA nodes 1, 2, 5 and 7; InfiniBand at 3
    nodes = [node("plain"), node("gpu", naples)]
    plan = plan_for(rankwise, nodes, "-n", 4, "--near", "gpu")
    assert (used(plan, "node"), used(plan, "mems")) == ({"gpu"}, {"1", "2", "5", "7"})
    assert used(plan_for(rankwise, nodes[1:], "-n", 4, "--near", "network"), "mems") == {"3"}
    plan = plan_for(rankwise, [node(topology=naples, count=2)], "-n", 50)
    assert {at["mems"] for at in plan["placement"] if at["node"] == "a2"} == {"3"}


@pytest.mark.parametrize("ranks, cpus", [(6, "0-11"), (8, "12-19")])
def test_performance_and_efficiency_cores_are_not_mixed(rankwise, ranks, cpus):
    plan = plan_for(rankwise, [node(topology=real("intel-hybrid-6p8e"))], "-n", ranks)
    assert cpu_set(",".join(used(plan, "cpus"))) == cpu_set(cpus)


@pytest.mark.parametrize(
    "nodes, options, chosen",
    [
        ([node("slow", speed=0.6), node("fast")], "-n 8", "fast"),
        ([node("slow", speed=0.5), node("fast", "core:4 pu:1", count=2)], "-n 8", "fast1 fast2"),
        ([node("fast", "core:20 pu:1"), node("slow", count=2, speed=0.7)], "-n 32", "slow1 slow2"),
        ([node("loaded", busy="0-7"), node("idle")], "-n 8", "idle"),
        (
            [node("a", "l3:1(size=8MB) core:8 pu:1"), node("b", "l3:1(size=64MB) core:8 pu:1")],
            "-n 8",
            "b",
        ),
        (
            [node("a", bandwidth_gbs=99, bandwidth_used_gbs=90), node("b", bandwidth_gbs=99)],
            "-n 8",
            "b",
        ),
        ([node("a", zone="x"), node("b", "core:8 pu:1", count=3, zone="y")], "-n 24", "b1 b2 b3"),
        ([node("a", switch="x"), node("b", count=2, switch="y")], "-n 32", "b1 b2"),
        ([node(count=4)], "-n 3 --layout spread", "a1 a2 a3"),
        ([node(count=4, bandwidth_gbs=50)], "-n 16 --bandwidth-per-rank 12", "a1 a2"),
        ([node("fast"), node("slow", speed=0.3)], "-n 2..32", "fast"),
        ([node("a", zone="x"), node("b", zone="y")], "-n 16..32", "a"),
    ],
)
def test_nodes(rankwise, nodes, options, chosen):
    assert used(plan_for(rankwise, nodes, *options.split()), "node") == set(chosen.split())


@pytest.mark.parametrize("zones", [2, 3, 5])
def test_the_zones_are_the_fewest_and_nearest(rankwise, zones):
    with open(shared_data("latency/gcp-20-regions.csv")) as table:
        times = {(row["from"], row["to"]): float(row["rtt_ms"]) for row in csv.DictReader(table)}
    names = sorted({name for name, _ in times})
    latencies = [[*pair, time] for pair, time in times.items()]
    nodes = [node(name, zone=name) for name in names]
    plan = plan_for(rankwise, nodes, "-n", 16 * zones - 3, latency_ms=latencies)

    def total(chosen):
        return sum(max(times[a, b], times[b, a]) for a, b in itertools.combinations(chosen, 2))

    assert used(plan, "node") == set(min(itertools.combinations(names, zones), key=total))


def test_the_plan_is_drawn(rankwise):
    plan_for(rankwise, [node(zone="east", busy="0")], "-n", 5)
    drawing = (
        "a, zone east\n  NUMA 0   [ x 0 . . ] [ 1 2 3 4 ]\n  NUMA 1   [ . . . . ] [ . . . . ]\n"
    )
    assert drawing in rankwise("plan", "--cluster", "site.yaml", "-n", 5).stdout


@pytest.mark.parametrize("kind", ["--hostfile", "--rankfile"])
@pytest.mark.parametrize(
    "traffic", ["0,9,0,0\n0,0,0,0\n0,0,0,9\n0,0,0,0", "0,0,9,0\n0,0,0,9\n" + "0,0,0,0\n" * 2]
)
def test_mpirun_follows_the_files_that_plan_writes(rankwise, two_cores, kind, traffic):
    """Its ssh is a script that runs the command here, under the name of the host."""
    require_open_mpi_4("version 5 reaches no other host over loopback")
    ssh = rankwise.folder / "rsh"
    ssh.write_text('#!/bin/sh\nexport HOST=$1 TMPDIR=$(mktemp -d -p .)\nshift\nexec sh -c "$*"\n')
    ssh.chmod(0o755)
    (rankwise.folder / "m.csv").write_text(traffic)
    subprocess.run(["lstopo-no-graphics", "--no-io", rankwise.folder / "here.xml"], check=True)
    here = Machine.of(rankwise.folder / "here.xml")
    busy = [min(core) for core in here.cores[2:]]
    nodes = [node("host", "here.xml", count=2, busy=busy)]
    plan = plan_for(rankwise, nodes, "--traffic", "m.csv", kind, "FILE")

    advice = (rankwise.folder / "FILE").read_text().splitlines()[0].split()[2:-1]
    script = f'echo "on $OMPI_COMM_WORLD_RANK $HOST"; exec {PROBE}'
    command = ["mpirun.openmpi", "--allow-run-as-root", *advice, "--mca", "plm_rsh_agent", ssh]
    settings = dict(btl="self,tcp", pml="ob1", mpi_yield_when_idle="1")
    for name, value in dict(settings, btl_tcp_if_include="lo", oob_tcp_if_include="lo").items():
        command += ["--mca", name, value]
    output = subprocess.check_output(
        [*command, "sh", "-c", script], cwd=rankwise.folder, text=True, timeout=120
    )
    for binding, line in zip(plan["placement"], probe_lines(output), strict=True):
        assert f"on {binding['rank']} {binding['node']}\n" in output
        assert kind == "--hostfile" or line["cpus"] == binding["cpus"]


@pytest.mark.parametrize(
    "own, expected", [({}, "2 cores close"), ({"OMP_PROC_BIND": "false"}, "2 false")]
)
def test_a_hybrid_job_gets_the_openmp_variables(rankwise, two_cores, own, expected):
    script = "echo $OMP_NUM_THREADS $OMP_PLACES $OMP_PROC_BIND"
    options = ["-n", 1, "--cores-per-rank", 2, "--launcher", "openmpi"]
    done = rankwise("run", *options, "--", "sh", "-c", script, env={**rankwise.env, **own})
    assert done.stdout.strip() == expected
