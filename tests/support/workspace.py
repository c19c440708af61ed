"""A project folder and its dataset on the embedded engine, driven through the command line."""

import json
import secrets
from datetime import UTC, datetime

from click.testing import CliRunner
from google.cloud import bigquery

from bqtools import Project
from bqtools.cli import main

PROJECT = "operations-project"
SELECT = "SELECT {{ bqtools.shard_date() }} AS day, n FROM {{ source }} WHERE {{ bqtools.shard_filter() }}"


class Workspace:
    def __init__(self, engine, folder):
        self.engine, self.folder = engine, folder
        # Twelve hex digits mark a scratch dataset, so that translations and type checks carry over between tests.
        self.name = f"d{secrets.token_hex(6)}"
        self.dataset = f"{PROJECT}.{self.name}"
        self.client = engine.client(PROJECT)
        self.create_dataset(self.dataset, "EU")

    def create_dataset(self, id_, location):
        dataset = bigquery.Dataset(id_)
        dataset.location = location
        self.client.create_dataset(dataset)

    def at(self, moment):
        """Set the engine's clock to a time in January 2026, such as `05 13:00`."""
        self.engine.set_clock(datetime.fromisoformat(f"2026-01-{moment}").replace(tzinfo=UTC))

    def query(self, sql):
        """`~` stands for the dataset."""
        return [tuple(row) for row in self.client.query_and_wait(sql.replace("~", self.dataset), location="EU")]

    def shard(self, day, *numbers, prefix="raw_"):
        """Create or replace the shard of a day in January 2026."""
        self.query(f"CREATE OR REPLACE TABLE `~.{prefix}202601{day:02}` AS SELECT n FROM UNNEST({list(numbers)}) AS n")

    def rows(self, table="orders"):
        return self.query(f"SELECT EXTRACT(DAY FROM day), n FROM `~.{table}` ORDER BY 1, 2")

    def write(self, sql=None, /, **flows):
        """The project file and SQL files. A flow is named after its table, and by default copies the shards `raw_`."""
        for name, text in {"copy": SELECT, **(sql or {})}.items():
            (self.folder / f"{name}.sql").write_text(text.replace("~", self.dataset), encoding="utf-8")
        defaults = {"source": "~.raw_", "transform": "copy.sql"}
        flows = {name: {**defaults, "destination": f"~.{name}", **keys} for name, keys in flows.items()}
        flows = {name: {key: value for key, value in keys.items() if value is not None} for name, keys in flows.items()}
        text = json.dumps({"project": PROJECT, "regions": ["eu"], "name": self.name, "flows": flows})
        (self.folder / "bqtools.yaml").write_text(text.replace("~", self.dataset), encoding="utf-8")

    def deploy(self, sql=None, /, **flows):
        self.write(sql, **flows)
        self.project.deploy()

    @property
    def project(self):
        return Project.load(self.folder)

    def cli(self, line, *more, exit_code=0, input=None):
        arguments = [word.replace("~", self.dataset) for word in (*line.split(), *more)]
        result = CliRunner().invoke(main, [*arguments, "-f", str(self.folder)], input=input, catch_exceptions=False)
        assert result.exit_code == exit_code, result.output
        return result

    def json(self, line, *more, exit_code=0):
        return json.loads(self.cli(f"{line} --json", *more, exit_code=exit_code).stdout)
