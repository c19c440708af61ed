"""A project that an earlier release deployed and ran, with one flow for each kind of thing that it stores."""

import json
import secrets
from datetime import date

from google.api_core.exceptions import BadRequest
from google.cloud import bigquery

from bqtools import Project
from bqtools.deploy.schedules import live_schedules
from tests.ga4.export import SCHEMA, event

PROJECT_FILE = """\
name: upgraded
project: {project}
regions: [eu]
defaults: {{schedule: every 1 hours}}
flows:
  pages:
    source: raw.visits_
    transform: pages.sql
    destination: marts.pages
    execution_options: {{on_transform_change: rebuild}}
  page_counts:
    source: marts.pages
    transform: page_counts.sql
    destination: marts.page_counts
    outputs: [{{url: delivered/}}, {{url: "gs://{project}/counts/", method: export}}]
  adopted: {{source: raw.orders, transform: copy.sql, destination: marts.adopted}}
  checked: {{source: raw.orders, transform: copy.sql, destination: marts.checked, assertions: [positive.sql]}}
  landed:
    files: {{url: inbox/, events_field: events}}
    actions: [{{convert: {{fields: {{events.amount: num}}}}}}]
    destination: marts.landed
  events: {{source: raw.events_, ga4_events: {{}}, destination: marts.events}}
  sessions: {{source: marts.events, ga4_sessions: {{}}, destination: marts.sessions}}
  growing: {{source: raw.ticks, transform: copy.sql, destination: marts.growing}}
  growing_too: {{source: raw.ticks, transform: copy.sql, destination: marts.growing_too, schedule: null}}
"""
FILES = {
    "pages.sql": (
        "SELECT {{ bqtools.shard_date() }} AS day, `{{ library }}.url_path`(url) AS path "
        "FROM {{ source }} WHERE {{ bqtools.shard_filter() }}"
    ),
    "page_counts.sql": "SELECT day, COUNT(*) AS n FROM {{ source }} WHERE {{ bqtools.in_range('day') }} GROUP BY day",
    "copy.sql": "SELECT day, n FROM {{ source }} WHERE {{ bqtools.in_range('day') }}",
    "positive.sql": "SELECT * FROM {{ destination }} WHERE {{ bqtools.in_range('day') }} AND n < 0",
    "inbox/2024-01-01.json": json.dumps({"events": [{"amount": "1.5"}, {"amount": "2"}]}),
    "inbox/2024-01-02.json": json.dumps({"events": [{"amount": "3"}]}),
}
SOURCES = """
CREATE TABLE raw.visits_20240101 AS SELECT 'https://a.fi/one' AS url;
CREATE TABLE raw.visits_20240102 AS SELECT 'https://a.fi/two' AS url;
CREATE TABLE raw.visits_20240103 AS SELECT 'https://a.fi/three' AS url;
CREATE TABLE raw.orders (day DATE, n INT64) PARTITION BY day;
INSERT raw.orders VALUES ('2024-01-01', 1), ('2024-01-02', -2), ('2024-01-03', 3);
CREATE TABLE raw.old_tool (day DATE, n INT64) PARTITION BY day;
CREATE TABLE raw.ticks (day DATE, n INT64) PARTITION BY day;
INSERT raw.ticks VALUES ('2024-01-01', 0);
-- The other tool's rows differ from the transform's, so a rebuild would show.
INSERT raw.old_tool VALUES ('2023-12-31', 100), ('2024-01-01', 101), ('2024-01-02', 102), ('2024-01-03', 103);
"""
# Their source gains dates during the upgrade. Nothing else has a reason to change.
GROWING = ("growing", "growing_too")
HELD, FAILING = date(2024, 1, 1), date(2024, 1, 2)


class Installation:
    def __init__(self, release, engine, folder):
        self.release, self.engine, self.folder = release, engine, folder
        self.id = f"upgrade-{secrets.token_hex(4)}"
        self.client = engine.client(self.id)
        for name, text in {**FILES, "bqtools.yaml": PROJECT_FILE.format(project=self.id)}.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text)
        self._make_sources()
        # 0.1 cannot check a transform that calls a library function until the library is there.
        self.release("deploy", "--project", self.id, "--region", "eu")
        self.old("deploy")
        self.old("adopt", "adopted", "--from", f"{self.id}.raw.old_tool", "--yes")
        self.old("run", status=1)  # One date fails its assertion.
        self.client.delete_table("raw.visits_20240101")
        self.old("deliver")
        self.project = Project.load(folder)
        self.scripts = [schedule.config.params["query"] for schedule in live_schedules(self.project)]
        self.fire_schedules()

    def _make_sources(self):
        dataset = bigquery.Dataset(f"{self.id}.raw")
        dataset.location = "EU"
        self.client.create_dataset(dataset)
        self.client.query_and_wait(SOURCES)
        for day in (1, 2):
            rows = [event(f"2024-01-0{day} 10:00", user=f"u{day}", params={"source": "t.co", "medium": "referral"})]
            config = bigquery.LoadJobConfig(schema=SCHEMA)
            self.client.load_table_from_json(rows, f"raw.events_2024010{day}", job_config=config).result()

    def old(self, command, *arguments, status=0):
        """Run a command of the release."""
        return self.release(command, "--file", self.folder, *arguments, status=status)

    def fire_schedules(self):
        """Run the scripts that the release scheduled. Only the assertion that failed before may fail."""
        for script in self.scripts:
            if "marts.checked" not in script:
                self.client.query_and_wait(script)
                continue
            try:
                self.client.query_and_wait(script)
            except BadRequest as error:
                assert "checked_assert_positive" in error.message
            else:
                raise AssertionError("The run no longer reports the date that fails its assertion.")

    def tick(self):
        """Give the growing flows a new date."""
        self.client.query_and_wait("INSERT raw.ticks SELECT MAX(day) + 1, MAX(n) + 1 FROM raw.ticks")

    def rows(self, table):
        return sorted(repr(dict(row)) for row in self.client.list_rows(table))

    def contents(self):
        """The rows of each table that should stay as it is, when each was last written, and every file sent."""
        tables = [str(flow.destination) for flow in self.project.flows if flow.name not in GROWING]
        folders = [self.folder / "delivered", self.engine.storage_path(f"gs://{self.id}/counts")]
        files = [file for folder in folders for file in folder.rglob("*") if file.is_file()]
        return {
            "rows": {table: self.rows(table) for table in tables},
            "written": {table: self.client.get_table(table).modified for table in tables},
            "sent": {str(file): file.stat().st_mtime_ns for file in files},
        }

    def calendars(self, status_json):
        """Each date's state, by flow, from the output of `status --json`."""
        statuses, _ = json.JSONDecoder().raw_decode(status_json)
        return {status["flow"]: status["calendar"] for status in statuses if status["flow"] not in GROWING}
