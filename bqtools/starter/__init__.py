"""Write the starter project."""

import json
import re
import secrets
from pathlib import Path

import jinja2

from bqtools.config.document import FILE_NAME
from bqtools.config.schema import json_schema
from bqtools.errors import ConfigError
from bqtools.project import Project

SCHEMA_FILE = "bqtools.schema.json"
_FILES = Path(__file__).parent / "project"


def project_name(folder: Path) -> str:
    """A new project's name. Folders are often named alike, and namesakes would remove each other's schedules."""
    return "-".join([*re.findall(r"\w+", folder.resolve().name[:40]), f"x{secrets.token_hex(3)}"])


def write_schema(folder: Path) -> Path:
    """Write the JSON Schema with which editors complete and check the project file."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / SCHEMA_FILE
    path.write_text(json.dumps(json_schema(), indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
    return path


def write_starter(folder: Path, project: str, region: str) -> list[Path]:
    """Write the files, none of which may exist, and return their paths."""
    checked = Project.from_dict({"project": project, "regions": [region]})
    files = {folder / file.relative_to(_FILES): file.read_text("utf-8") for file in sorted(_FILES.rglob("*.*"))}
    if taken := [path for path in files if path.exists()]:
        raise ConfigError(f"{taken[0]} exists already: run `bqtools init` in another folder, or name one.")
    template = jinja2.Template(files[folder / FILE_NAME], keep_trailing_newline=True)
    files[folder / FILE_NAME] = template.render(
        name=project_name(folder), project=checked.id, region=checked.regions[0]
    )
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    return [*files, write_schema(folder)]
