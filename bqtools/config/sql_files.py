"""Users' SQL files: Jinja over their variables, their own macros and the shipped ones."""

import re
import traceback
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2

from bqtools.config.dialects import foreign_jinja, foreign_sql
from bqtools.config.kinds import AS_DATED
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

    def __init__(self, folder: Path, target: str | None) -> None:
        self._folder, self._target = folder, target
        loader = jinja2.FileSystemLoader([folder, ROOT], encoding="utf-8-sig")
        self._environment = environment().overlay(loader=loader)
        self._compiled: dict[Path, Any] = {}

    def render(
        self,
        name: str,
        context: FlowContext | UndatedContext,
        execution: Mapping[str, Any],
        tables: Mapping[str, ResourceId],
    ) -> tuple[str, list[str]]:
        """One SELECT, and the flows that it names through `ref`. `tables` are theirs, by name."""
        path = self._folder / name.replace("\\", "/")
        referred: list[str] = []

        def ref(flow: str) -> str:
            if flow not in tables:
                raise ValueError(f"there is no flow `{flow}`. {nearest(str(flow), list(tables))}")
            referred.append(flow)
            return table_sql(tables[flow])

        if taken := RESERVED & context.variables.keys():
            raise ConfigError(f"bqtools sets the variable `{min(taken)}` itself: give yours another name")
        own = {"destination": context.destination}
        is_dated = isinstance(context, FlowContext)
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
            sql = self._template(path, {**variables, "bqtools": macros} if is_dated else variables).render()
        except FileNotFoundError:
            raise ConfigError(f"there is no file {path}; paths start at the project file's folder") from None
        except UnicodeDecodeError:
            raise ConfigError(f"{path} or a file that it imports is not UTF-8: save it as UTF-8") from None
        except (jinja2.TemplateError, ValueError, TypeError, ArithmeticError) as error:
            raise ConfigError(_template_problem(error, path, list(variables), is_dated=is_dated)) from error
        if foreign := foreign_sql(sql):
            raise ConfigError(f"{_place_of(foreign[0], path)}: {foreign[1]}")
        # `{{ source }}` brings its own backticks, and people add theirs out of habit.
        for table in map(table_sql, (*own.values(), *(tables[flow] for flow in referred))):
            sql = sql.replace(f"`{table}`", table)
        return macros.checked(_one_statement(sql, path), str(context.destination)), referred

    def _template(self, path: Path, variables: dict[str, Any]) -> jinja2.Template:
        """Compiled once for all flows. The variables are globals, so that imported macros see them."""
        if path not in self._compiled:
            self._compiled[path] = self._environment.compile(path.read_text("utf-8-sig"), path.name, str(path))
        return jinja2.Template.from_code(
            self._environment, self._compiled[path], self._environment.make_globals(variables)
        )


def _template_problem(error: Exception, path: Path, known: list[str], *, is_dated: bool) -> str:
    if advice := _foreign_advice(error):
        return advice
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
    where = f"{path}:{frames[-1].lineno}" if frames else str(path)
    if isinstance(error, jinja2.TemplateSyntaxError):
        hint = "If the braces are part of the SQL, put them between {% raw %} and {% endraw %}"
        return f"{error.filename}:{error.lineno}: {error.message} {hint}"
    if undefined := re.fullmatch(r"'(\w+)' is undefined", str(error)):
        if undefined[1] == "source":
            return f"{where}: a table or view has no {{{{ source }}}}: write {{{{ ref('flow') }}}} or a table's id"
        if undefined[1] in ("start_date", "end_date", "bqtools") and not is_dated:
            lacks = "date macros" if undefined[1] == "bqtools" else undefined[1]
            return f"{where}: a table or view is built whole, and has no {lacks}: remove the filter, or {AS_DATED}"
        if undefined[1] in ("start_date", "end_date"):
            return f"{where}: {undefined[1]} is an argument of the table function: write it without braces"
        if re.search(rf"\b{undefined[1]}\s*\(", path.read_text("utf-8-sig")):
            return f"{where}: there is no macro `{undefined[1]}`: import it with {{% from 'file.sql' import name %}}"
        return f"{where}: `{undefined[1]}` is not among the variables. {nearest(undefined[1], known)}"
    if isinstance(error, jinja2.TemplateNotFound):
        return f"{where}: there is no file {error.name}; paths start at the project file's folder"
    return f"{where}: {error}"


def _foreign_advice(error: Exception) -> str | None:
    """If the line that failed, in the file or in one that it imports, is written for another tool."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.endswith(".py")]
    if not frames or not frames[-1].lineno or not Path(frames[-1].filename).is_file():
        return None
    file, number = Path(frames[-1].filename), frames[-1].lineno
    advice = foreign_jinja("".join(file.read_text("utf-8-sig").split("\n")[number - 1 : number]))
    return advice and f"{file}:{number}: {advice}"


def _place_of(text: str, path: Path) -> str:
    """The file, and the line if the text is in the file itself."""
    before, found, _ = code_of(path.read_text("utf-8-sig"), keep_strings=True).partition(text)
    line = path.read_text("utf-8-sig").count("\n", 0, len(before)) + 1
    return f"{path}:{line}" if found else str(path)


def _one_statement(sql: str, path: Path) -> str:
    first, _, rest = code_of(sql).partition(";")
    if rest.replace(";", "").strip() or not re.match(r"\s*(SELECT|WITH|FROM|\()", first, re.IGNORECASE):
        raise ConfigError(f"{path} must hold one SELECT and nothing else: bqtools wraps it in a table function")
    return sql[: len(first)].strip()
