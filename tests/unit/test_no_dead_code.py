"""Every external function is used by a program of ours, and not by tests alone."""

import json
import re
import subprocess
from pathlib import Path

from support.paths import BUILD, ROOT

# Others call these: the C library, or users' programs.
CALLED_FROM_OUTSIDE = re.compile(r"main|rankwise_(?!handshake)\w+")


def list_objects():
    """The source of each. The build folder also has the objects of files that are gone."""
    sources = {}
    for unit in json.loads((BUILD / "compile_commands.json").read_text()):
        source = Path(unit["file"])
        built = Path(unit["directory"], re.search(r" -o (\S+)", unit["command"])[1])
        if BUILD not in source.parents and BUILD / "tests" not in built.parents:
            sources[str(built)] = source
    return sources


def is_used_in(source, name):
    """The compiler may have inlined that call, so the object does not show it."""
    return len(re.findall(rf"\b{name}\b", source.read_text())) > 1


def test_every_function_is_used():
    sources = list_objects()
    listed = subprocess.check_output(["nm", "-A", "-P", "--extern-only", *sources], text=True)
    symbols = re.findall(r"^(.*): (\w+) ([TU]) ", listed, re.MULTILINE)
    used = {name for _, name, kind in symbols if kind == "U"}
    defined = [(sources[built], name) for built, name, kind in symbols if kind == "T"]
    assert (ROOT / "common/cpuset.c", "rw_cpuset_parse") in defined
    assert [
        f"{source.relative_to(ROOT)}: {name}"
        for source, name in defined
        if not (name in used or CALLED_FROM_OUTSIDE.fullmatch(name) or is_used_in(source, name))
    ] == []
