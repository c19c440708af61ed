"""Users' SQL files: Jinja over their variables, their own macros and the shipped ones."""

import re
import traceback
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2

from bqtools.config.windows import DateMacros
from bqtools.errors import ConfigError
from bqtools.library.templates import ROOT, environment
from bqtools.sql import ResourceId, identifier
from bqtools.sql.scan import code_of
from bqtools.text import nearest
from bqtools.transform import FlowContext, UndatedContext

RESERVED = {"source", "destination", "library", "ref", "target", "lookback_days", "lookahead_days", "bqtools"}


def table_sql(table: ResourceId) -> str:
    return identifier(f"{table}*" if table.is_sharded else table)


class SqlFiles:
    """Renders the SQL files of one project."""

    def __init__(self, folder: Path, destinations: Mapping[str, ResourceId], target: str | None) -> None:
        self._folder, self._destinations, self._target = folder, destinations, target
        loader = jinja2.FileSystemLoader([folder, ROOT], encoding="utf-8-sig")
        self._environment = environment().overlay(loader=loader)
        self._compiled: dict[Path, Any] = {}

    def render(
        self, name: str, context: FlowContext | UndatedContext, execution: Mapping[str, Any]
    ) -> tuple[str, list[ResourceId]]:
        """One SELECT, and the destinations that it names through `ref`."""
        path = self._folder / name.replace("\\", "/")
        referred: list[ResourceId] = []

        def ref(flow: str) -> str:
            if flow not in self._destinations:
                raise ValueError(f"there is no flow `{flow}`. {nearest(flow, list(self._destinations))}")
            referred.append(self._destinations[flow])
            return table_sql(referred[-1])

        if taken := RESERVED & context.variables.keys():
            raise ConfigError(f"bqtools sets the variable `{min(taken)}` itself: give yours another name")
        own = {"destination": context.destination}
        if isinstance(context, FlowContext):
            own["source"] = context.source
        variables = {
            **context.variables,
            **{key: table_sql(table) for key, table in own.items()},
            "library": context.library,
            "target": self._target,
            "ref": ref,
            "lookback_days": execution.get("lookback_days", 0),
            "lookahead_days": execution.get("lookahead_days", 0),
        }
        drops_rows = execution.get("on_rows_outside_range") == "drop"
        module = environment().get_template("macros/dates.sql").make_module({**variables, "drops_rows": drops_rows})
        macros = DateMacros(module)
        try:
            sql = self._template(path, {**variables, "bqtools": macros}).render()
        except FileNotFoundError:
            raise ConfigError(f"there is no file {path}; paths start at the project file's folder") from None
        except UnicodeDecodeError:
            raise ConfigError(f"{path} or a file that it imports is not UTF-8: save it as UTF-8") from None
        except (jinja2.TemplateError, ValueError, TypeError, ArithmeticError) as error:
            raise ConfigError(_template_problem(error, path, list(variables))) from error
        # `{{ source }}` brings its own backticks, and people add theirs out of habit.
        for table in map(table_sql, (*own.values(), *referred)):
            sql = sql.replace(f"`{table}`", table)
        return macros.checked(_one_statement(sql, path), str(context.destination)), referred

    def _template(self, path: Path, variables: dict[str, Any]) -> jinja2.Template:
        """Compiled once for all flows. The variables are globals, so that imported macros see them."""
        if path not in self._compiled:
            self._compiled[path] = self._environment.compile(path.read_text("utf-8-sig"), path.name, str(path))
        return jinja2.Template.from_code(
            self._environment, self._compiled[path], self._environment.make_globals(variables)
        )


def _template_problem(error: Exception, path: Path, known: list[str]) -> str:
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
    where = f"{path}:{frames[-1].lineno}" if frames else str(path)
    if isinstance(error, jinja2.TemplateSyntaxError):
        hint = "If the braces are part of the SQL, put them between {% raw %} and {% endraw %}"
        return f"{error.filename}:{error.lineno}: {error.message} {hint}"
    if undefined := re.fullmatch(r"'(\w+)' is undefined", str(error)):
        if undefined[1] in ("start_date", "end_date"):
            return f"{where}: {undefined[1]} is an argument of the table function: write it without braces"
        return f"{where}: `{undefined[1]}` is not among the variables. {nearest(undefined[1], known)}"
    if isinstance(error, jinja2.TemplateNotFound):
        return f"{where}: there is no file {error.name}; paths start at the project file's folder"
    return f"{where}: {error}"


def _one_statement(sql: str, path: Path) -> str:
    first, _, rest = code_of(sql).partition(";")
    if rest.replace(";", "").strip() or not re.match(r"\s*(SELECT|WITH|FROM|\()", first, re.IGNORECASE):
        raise ConfigError(f"{path} must hold one SELECT and nothing else: bqtools wraps it in a table function")
    return sql[: len(first)].strip()
