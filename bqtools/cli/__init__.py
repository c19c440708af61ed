"""The command line: one group, whose commands are imported only when they run, and one error boundary."""

import os
import sys
from difflib import get_close_matches
from importlib import import_module
from typing import Any

import click

from bqtools.errors import BqtoolsError, ConfigError
from bqtools.version import __version__

COMMANDS = {
    "demo": "Show the whole story on the embedded engine.",
    "local": "Run the embedded engine.",
    "init": "Write a starter project.",
    "render": "Print the SQL, offline.",
    "test": "Run the project's tests on the embedded engine.",
    "graph": "Show the flows and their inputs.",
    "plan": "Show what a deploy would change.",
    "deploy": "Create or update routines, tables and schedules.",
    "run": "Run flows now.",
    "status": "Show each flow's freshness and history.",
    "history": "Show runs, errors and cost.",
    "doctor": "Find what would stop a flow from working.",
    "verify": "Compare stored dates with the transform.",
    "adopt": "Take over another tool's table.",
    "ingest": "Land new files in their raw tables.",
    "trace": "Show a few events after each action.",
    "deliver": "Send changed dates to a bucket or an API.",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"{__name__}.{cmd_name}").command if cmd_name in COMMANDS else None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in COMMANDS and (close := get_close_matches(args[0], COMMANDS, n=1)):
            ctx.fail(f"No such command {args[0]!r}. Did you mean {close[0]!r}?")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.Abort, click.exceptions.Exit, BrokenPipeError):
            raise
        except KeyboardInterrupt as interruption:
            if interruption.args:  # It names a job that goes on.
                print(f"\n{interruption}", file=sys.stderr)
            raise
        except Exception as error:
            if os.environ.get("BQTOOLS_DEBUG") or not (message := _describe(error)):
                raise
            print(f"Error: {message}", file=sys.stderr)
            ctx.exit(2 if isinstance(error, ConfigError) else 1)


def _describe(error: Exception) -> str | None:
    if isinstance(error, BqtoolsError):
        return str(error)
    from bqtools.cloud.explain import explain

    return explain(error) or (str(error) if isinstance(error, OSError) else None)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="bqtools")
def main() -> None:
    """Incremental BigQuery tables that equal a full rebuild and pay only for what changed."""
