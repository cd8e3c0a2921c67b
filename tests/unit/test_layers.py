"""Dependencies between folders point one way, going by the #include lines."""

import re
from graphlib import TopologicalSorter
from pathlib import Path

from support.paths import ROOT

# What each folder may include, beside common/ and whatever those folders may.
USES = {
    "common": "",
    "common/rpc": "",
    "common/tls": "",
    "common/yaml": "",
    "common/kube": "common/yaml",
    "common/http": "common/kube",
    "coordinator/core": "",
    "coordinator/store": "coordinator/core",
    "coordinator/engine": "coordinator/store common/rpc",
    "coordinator/api": "coordinator/engine common/http",
    "coordinator/demo": "coordinator/engine",
    "coordinator/kube": "coordinator/engine common/kube",
    "coordinator/kube/identity": "common/http common/rpc common/tls",
    "coordinator/kube/access": "coordinator/api coordinator/kube/identity",
    "coordinator": "coordinator/demo coordinator/kube coordinator/kube/access",
    "agent/forecast": "",
    "agent/sensors": "",
    "agent/dial": "common/rpc common/tls",
    "agent/power": "agent/forecast agent/sensors",
    "agent/enforce": "agent/sensors",
    "agent/enforce/pods": "agent/enforce common/kube",
    "agent/launch": "agent/enforce",
    "agent/launch/image": "agent/launch",
    "agent/launch/supervisor": "agent/launch",
    "agent": "agent/dial agent/enforce/pods agent/launch agent/power common/http",
    "tools/cli": "",
    "tools/kubectl": "tools/cli coordinator/api common/tls",
    "tools/simulate": "tools/cli coordinator/core",
    "tools/offline": "tools/simulate coordinator/store agent/forecast agent/launch/image "
    "common/yaml",
    "tools/playback": "agent/power",
    "tools/bench": "agent/dial coordinator/kube",
    "tools/resize": "",
    "tools/seismic": "",
    "tools/shim": "",
    "tools/srun": "",
    "tools/stand-in": "",
}


def folder_of(path):
    """One that the table does not name is part of the nearest that it does, like core/place."""
    return next((str(folder) for folder in Path(path).parents if str(folder) in USES), None)


def within_reach():
    """Raises CycleError if the table has a cycle."""
    direct = {folder: used.split() for folder, used in USES.items()}
    reach = {}
    for folder in TopologicalSorter(direct).static_order():
        reach[folder] = {"common", folder}.union(*(reach[used] for used in direct[folder]))
    return reach


def includes():
    for top in "common", "coordinator", "agent", "tools":
        for file in (ROOT / top).rglob("*.[ch]"):
            for header in re.findall(r'^#include "(.*)"', file.read_text(), re.MULTILINE):
                if (ROOT / header).exists():  # the others are generated
                    yield str(file.relative_to(ROOT)), header


def test_each_folder_includes_only_those_below_it():
    reach, found = within_reach(), list(includes())
    assert ("tools/cli/main.c", "tools/cli/commands.h") in found
    assert "coordinator/store" not in reach["coordinator/core"]
    assert [
        f"{file} includes {header}"
        for file, header in found
        if folder_of(header) not in reach.get(folder_of(file), ())
    ] == []
