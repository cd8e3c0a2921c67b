"""The README and the pages under docs/, taken apart."""

import re
from typing import NamedTuple

from support.paths import ROOT

PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```\n", re.M | re.S)


class Block(NamedTuple):
    page: str
    language: str
    text: str


def blocks(page, language=None):
    found = [Block(page, *parts) for parts in FENCED.findall(PAGES[page].read_text())]
    return [block for block in found if language in (None, block.language)]


def block(page, start, language="sh"):
    """The page's one block that starts so."""
    (found,) = [block for block in blocks(page, language) if block.text.startswith(start)]
    return found


def prose(page):
    return FENCED.sub("", PAGES[page].read_text())


def shell(text):
    """A command that fails if any of the text's does. `set -e` alone overlooks the left of &&."""
    return ["bash", "-euxo", "pipefail", "-c", text.replace(" && ", "; ")]
