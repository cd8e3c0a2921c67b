"""Cluster files and traffic matrices, as people save them and as they get them wrong."""

import pytest

NODE = "nodes:\n  - name: a\n    topology: package:2 numa:1 core:2 pu:1\n"
ROWS = [[0, 1500, 2000000, 0], [7, 0, 0, 3000000], [0, 0, 0, 0], [0, 0, 1200, 0]]


def sheet(separator=",", end="\n", spell=str, before=lambda row: ""):
    rows = [before(i) + separator.join(map(spell, row)) for i, row in enumerate(ROWS)]
    return end.join(rows) + end


def plan(rankwise, cluster, matrix=None, status=0):
    (rankwise.folder / "site.yaml").write_bytes(cluster.encode(errors="surrogateescape"))
    options = ["-n", 1]
    if matrix is not None:
        (rankwise.folder / "m.csv").write_bytes(matrix.encode())
        options = ["--traffic", "m.csv"]
    return rankwise("plan", "--cluster", "site.yaml", *options, status=status)


@pytest.mark.parametrize(
    "matrix",
    [
        "\ufeff" + sheet(end="\r\n"),
        sheet(end="\r"),
        sheet().strip(),
        sheet("\t"),
        sheet("   "),
        sheet(", ", ",\n\n"),
        sheet(spell=lambda n: f'"{n:,}"'),
        sheet(";", spell=lambda n: f"{n:,}".replace(",", ".") + ",00"),
        sheet(spell=lambda n: f"{n:.18e}"),
        sheet(spell=lambda n: str(n / 1e9)),
        "# bytes\nTraffic of 4 ranks,,,\n,,,\nr0,r1,r2,r3\n" + sheet(),
        "0,1,2,3\n" + sheet(),
        ",0,1,2,3\n" + sheet(before=lambda row: f"{row},"),
        '"","V1","V2","V3","V4"\n' + sheet(before=lambda row: f'"{row + 1}",'),
        "from/to,a,b,c,d\n" + sheet(before=lambda row: f"rank {row},"),
        ",1500,2000000,0\n7,,0,3000000\n0,0,,0\n0,0,1200,\n",
    ],
)
def test_a_matrix_means_the_same_however_it_is_saved(rankwise, matrix):
    expected = plan(rankwise, NODE, sheet()).stdout
    assert "mapped by traffic" in expected
    assert plan(rankwise, NODE, matrix).stdout == expected


@pytest.mark.parametrize(
    "matrix, message",
    [
        ("", "line 1: no row of numbers"),
        ("0,1\n2,x\n", "line 2: field 2: 'x' is not"),
        ("0,-1\n2,0\n", "line 1: field 2: '-1' is not"),
        ("0,nan\n2,0\n", "line 1: field 2: 'nan' is not"),
        ("0,1e99\n2,0\n", "line 1: field 2: '1e99' is not"),
        ("0,,1\n2,0,1\n2,0,1\n", "line 1: field 2: '' is not"),
        ("0,1,5\n\n2,0\n1,1,0\n", "line 3: field 3: the matrix must be square"),
        ("0,1,5\n2,0,1\n", "line 1: field 3: the matrix must be square"),
        ("0,1,5\n1,0,1\n", "line 1: field 3: the matrix must be square"),
        ("0,1\n2,0\n3,4\n", "line 1: field 3: the matrix must be square"),
        ("0\0,\0001\0", "line 1: not UTF-8"),
    ],
)
def test_a_wrong_matrix_is_named_by_line_and_field(rankwise, matrix, message):
    assert f"m.csv: {message}" in plan(rankwise, NODE, matrix, status=2).stderr


def test_a_matrix_must_be_of_the_jobs_size(rankwise):
    plan(rankwise, NODE, sheet())
    done = rankwise("plan", "--cluster", "site.yaml", "--traffic", "m.csv", "-n2", status=1)
    assert "the matrix is for 4 ranks, not for 2" in done.stderr


@pytest.mark.parametrize(
    "cluster",
    [
        "\ufeff---\n" + (NODE + "    busy: 0-1 # others\n...\n").replace("\n", "\r\n"),
        NODE + "    busy: [0, 1]\n    zone:\nlatency_ms:\n",
        NODE + "    busy: ' 0, 1 '\n    speed: '2'\n---\n",
        "nodes:\n- busy: 0-1\n  <<: {name: a, busy: 3, topology: 'package:2 numa:1 core:2 pu:1'}\n",
    ],
)
def test_a_cluster_file_means_the_same_however_it_is_saved(rankwise, cluster):
    assert "NUMA 0   [ x x ]\n  NUMA 1   [ 0 . ]" in plan(rankwise, cluster).stdout


@pytest.mark.parametrize(
    "cluster, message",
    [
        ("", "line 1: expected the fields nodes, latency_ms"),
        ("nodes: []\n", "line 1: nodes: none listed"),
        ("nodes:\n  - a\n", "line 2: nodes: expected the fields name"),
        ("nodes:\n  - name: a\n", "line 2: topology: missing"),
        ("nodes:\n  - &a\n    <<: *a\n", "line 2: <<: over 64 merges"),
        (NODE + "\tzone: x\n", "line 4: not YAML"),
        (NODE + "    zone: \udce9\n", "line 4: not YAML"),
        (NODE + "    sped: 1\n", "line 4: sped: no such field"),
        (NODE + "    name: b\n", "line 4: name: given twice"),
        (NODE + "    speed: 0\n", "line 4: speed: '0' is not"),
        (NODE + "    speed: 1,5\n", "line 4: speed: '1,5' is not"),
        (NODE + "    count: -1\n", "line 4: count:"),
        (NODE + "    busy: 2-9\n", "line 4: busy: there is no CPU 9"),
        (NODE + "    busy: all\n", "line 4: busy:"),
        (NODE + "    zone: [a]\n", "line 4: zone: expected one value"),
        (NODE + "    bandwidth_gbs: .nan\n", "line 4: bandwidth_gbs: '.nan' is not"),
        (NODE + "    bandwidth_used_gbs: [1]\n", "line 4: bandwidth_used_gbs: 1 number for 2"),
        (NODE + "  - name: b c\n", "line 4: name: 'b c' is not a host name"),
        (NODE + "  - {name: a, topology: pu:1}\n", "line 4: name: there is already"),
        (NODE + "  - {name: b, topology: b.xml}\n", "line 4: topology:"),
        (NODE + "latency_ms: [a, b, 1]\n", "line 4: latency_ms: expected a list of"),
        (NODE + "latency_ms:\n- [a, b, -1]\n", "line 5: latency_ms: '-1' is not"),
        pytest.param("[" * 10**6, "line 1: nested over 64 deep", id="deep"),
        pytest.param("- &a b\n" * 10**5, "line 10001: over 10000 anchors", id="anchors"),
        (NODE + "---\n" + NODE, "line 5: a second document"),
    ],
)
def test_a_wrong_cluster_file_is_named_by_line_and_field(rankwise, cluster, message):
    assert f"site.yaml: {message}" in plan(rankwise, cluster, status=1).stderr


def test_a_zone_without_nodes_is_pointed_out(rankwise):
    done = plan(rankwise, NODE + "    zone: east\nlatency_ms: [[east, wset, 60]]\n")
    assert "line 5: latency_ms: no node is in the zone 'wset'" in done.stderr


def test_a_matrix_may_come_through_a_pipe(rankwise):
    expected = plan(rankwise, NODE, sheet()).stdout
    options = ["-n4", "--traffic", "/dev/stdin", "--cluster=site.yaml"]
    assert rankwise("plan", *options, input=sheet()).stdout == expected


def test_a_piped_matrix_is_read_once_when_rankwise_is_down(rankwise, two_cores):
    result = rankwise("plan", "--traffic", "/dev/stdin", input="0,1\n1,0\n")
    assert "2 ranks" in result.stdout and "not running" in result.stderr
