"""Plans for cluster files, and machines as hwloc's own tools describe them."""

import json
import subprocess
from dataclasses import dataclass
from xml.etree import ElementTree


def plan_for(rankwise, nodes, *options, **more):
    """`nodes` and `more` are the fields of a cluster file. JSON is YAML too."""
    (rankwise.folder / "site.yaml").write_text(json.dumps({"nodes": nodes, **more}))
    return rankwise.json("plan", "--cluster", "site.yaml", *options)


def used(plan, field):
    return {binding[field] for binding in plan["placement"]}


def bits(mask):
    number = int("".join(word.replace("0x", "").zfill(8) for word in mask.split(",")), 16)
    return frozenset(bit for bit in range(number.bit_length()) if number >> bit & 1)


@dataclass
class Machine:
    cores: list  # the CPUs of each
    memories: dict  # NUMA node -> the CPUs that it is local to

    @classmethod
    def of(cls, topology):
        command = ["lstopo-no-graphics", "--input", topology, "--of", "xml"]
        root = ElementTree.fromstring(subprocess.check_output(command, stderr=subprocess.DEVNULL))
        cores = root.findall(".//object[@type='Core']")
        memories = root.findall(".//object[@type='NUMANode']")
        return cls(
            [bits(core.get("cpuset")) for core in cores],
            {int(memory.get("os_index")): bits(memory.get("cpuset")) for memory in memories},
        )
