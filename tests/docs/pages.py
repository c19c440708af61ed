"""The examples in the manual's pages."""

import re
from pathlib import Path
from textwrap import dedent

ROOT = Path(__file__).parents[2]
_FILE_NAME = re.compile(r"# (tests/\S+\.yaml)\n|-- (\S+\.sql)\n")


def blocks(page, language):
    return [dedent(text) for text in re.findall(rf"```{language}\n(.*?) *```", (ROOT / page).read_text("utf-8"), re.S)]


def file_name(block):
    """The unit test or SQL file that a block names in its first line, if it does."""
    match = _FILE_NAME.match(block)
    return match and (match[1] or match[2])


def write_files(page, folder):
    for block in filter(file_name, blocks(page, "yaml") + blocks(page, "sql")):
        (folder / file_name(block)).parent.mkdir(exist_ok=True)
        (folder / file_name(block)).write_text(block, encoding="utf-8")
