"""The Jinja environment over the shipped SQL."""

from functools import cache
from importlib.resources import files
from pathlib import Path

import jinja2

from bqtools.library.option_rules import option_rules
from bqtools.library.own_tables import PREFIX, STORED_FORMAT
from bqtools.library.shards import INFIXES
from bqtools.library.undated import UNDATED_OPTIONS
from bqtools.sql import BACKTICKS_PATTERN, PROJECT_PATTERN, identifier, literal, scan

ROOT = Path(str(files("bqtools.sql_templates")))


@cache
def environment() -> jinja2.Environment:
    env = jinja2.Environment(
        loader=jinja2.FileSystemLoader(ROOT), undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    env.filters.update(identifier=identifier, literal=literal)
    env.globals.update(option_rules=option_rules, project_pattern=PROJECT_PATTERN, backticks_pattern=BACKTICKS_PATTERN)
    env.globals.update(shard_infixes=INFIXES, own_prefix=PREFIX, stored_format=STORED_FORMAT)
    env.globals.update(token_pattern=scan.TOKEN_PATTERN, not_code_pattern=scan.NOT_CODE_PATTERN)
    env.globals.update(name_pattern=scan.NAME_PATTERN, name_trim_pattern=scan.NAME_TRIM_PATTERN)
    env.globals.update(undated_options=UNDATED_OPTIONS)
    return env


def render_template(path: str, /, **variables: object) -> str:
    """Render a file under sql_templates, such as `ga4/events.sql`."""
    return environment().get_template(path).render(variables)
