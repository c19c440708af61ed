import io
import json
from datetime import date
from decimal import Decimal

import pyarrow.parquet as pq
import pytest
from google.api_core.exceptions import GoogleAPICallError
from werkzeug.wrappers import Response

from bqtools.outputs import delivery
from bqtools.outputs.delivery import deliver
from bqtools.outputs.options import Output, export_statements
from bqtools.sql import ResourceId
from bqtools.transform import Transform, transform_routines

FIRST, THIRD, FOURTH = date(2025, 1, 1), date(2025, 1, 3), date(2025, 1, 4)


class Orders:
    """A flow partitioned on a timestamp, with rows on January 1, 3 and 4."""

    def __init__(self, bq):
        self.bq, self.table, self.source = bq, ResourceId.parse(bq.id("orders")), bq.id("source")
        bq.query(f"""
            CREATE TABLE `{self.source}` PARTITION BY day AS
            SELECT DATE(2025, 1, DIV(n, 10)) AS day, n FROM UNNEST([12, 11, 31, 41]) AS n""")
        sql = f"""
            SELECT
              TIMESTAMP_ADD(TIMESTAMP(day), INTERVAL 23 HOUR) AS paid_at, n, NUMERIC '1.5' AS price,
              [STRUCT('é\\n' AS name)] AS items, JSON '{{"a":1}}' AS extra
            FROM `{self.source}` WHERE day BETWEEN start_date AND end_date"""
        options = {"partition_expression": "DATE(paid_at)"}
        bq.deploy(transform_routines(Transform(sql, destination_table_options=options), self.table))

    def run(self, options=None):
        self.bq.run_flow(self.source, f"{self.table}_transform", str(self.table), options)

    def change(self):
        """January 1 loses a row, and January 3 its only one."""
        self.bq.query(f"DELETE FROM `{self.source}` WHERE n IN (12, 31)")
        self.run({"decision": "rebuild"})

    def deliver(self, output, *args, **options):
        return deliver(self.bq.client, output, self.bq.library, self.table, *args, **options)

    def record(self, output):
        sql = f"SELECT * FROM `{self.bq.id('bqtools_deliveries_orders')}` WHERE output = @name ORDER BY partition_date"
        return self.bq.query(sql, name=output)


@pytest.fixture(scope="module")
def built(module_bq):
    orders = Orders(module_bq)
    orders.run()
    return orders


def numbers(content):
    return sorted(int(json.loads(line)["n"]) for line in content.splitlines())


@pytest.mark.slow
def test_every_kind_of_output_gets_the_changed_dates_and_no_others(bq, bucket, receiver, tmp_path, engine):
    orders = Orders(bq)
    s3 = Output(url=f"s3://{bucket.name}/out", endpoint=bucket.endpoint)
    outputs = [s3, Output(url="out/", format="parquet"), Output(url=receiver.url)]
    (export,) = export_statements([*outputs, Output(url="gs://lake/it's", method="export")], bq.library, orders.table)

    def deliver_all():
        bq.query(export)
        return [orders.deliver(output, tmp_path).dates for output in outputs]

    def exported():
        rows = orders.record("export to gs://lake/it's/ as jsonl")
        folders = [engine.storage_path(row["location"]) for row in rows]
        return [numbers(b"".join(file.read_bytes() for file in folder.iterdir())) for folder in folders]

    assert orders.deliver(s3).summary() == "up to date"
    orders.run()
    assert orders.deliver(s3, dry_run=True).summary() == "would deliver 2025-01-01, 2025-01-03 to 2025-01-04"
    assert bucket.keys() == []
    assert deliver_all() == [[FIRST, THIRD, FOURTH]] * 3
    assert [numbers(bucket.get(key)) for key in bucket.keys()] == exported() == [[11, 12], [31], [41]]  # noqa: SIM118
    assert deliver_all() == [[]] * 3

    orders.change()
    assert deliver_all() == [[FIRST, THIRD]] * 3
    name = f"{orders.table.dataset}.orders"
    assert bucket.keys() == [f"out/dt={day}/{name}.jsonl" for day in (FIRST, THIRD, FOURTH)]
    assert [numbers(bucket.get(key)) for key in bucket.keys()] == exported() == [[11], [], [41]]  # noqa: SIM118
    assert [pq.read_table(file)["n"].to_pylist() for file in sorted(tmp_path.glob("out/*/*"))] == [[11], [], [41]]
    assert [numbers(request.data) for request in receiver.requests] == [[11, 12], [31], [41], [11], []]
    assert len(list(engine.storage_path("gs://lake/it's").glob("dt=*/run=*"))) == 5


def test_values_keep_their_types(built, bucket):
    for file_format in ("jsonl", "parquet"):
        built.deliver(Output(url=f"s3://{bucket.name}", endpoint=bucket.endpoint, format=file_format))
    line, parquet = map(bucket.get, bucket.keys()[-2:])
    expected = {
        "paid_at": "2025-01-04T23:00:00Z",
        "n": 41,
        "price": "1.5",
        "items": [{"name": "é\n"}],
        "extra": {"a": 1},
    }
    assert json.loads(line) == expected
    (row,) = pq.read_table(io.BytesIO(parquet)).to_pylist()
    assert (row["paid_at"].hour, row["price"], row["items"]) == (23, Decimal("1.5"), [{"name": "é\n"}])
    assert json.loads(row["extra"]) == {"a": 1}


def test_an_export_to_parquet_writes_json_as_text_and_bad_arguments_are_refused(built, engine):
    call = f"CALL `{built.bq.library}.export_changed_dates`(@table, @url, @kind)"
    good = {"table": str(built.table), "url": "gs://lake/a/", "kind": "PARQUET"}
    built.bq.query(call, **good)
    (file,) = engine.storage_path("gs://lake/a").glob("dt=2025-01-04/run=*/part-*.parquet")
    assert pq.read_table(file).select(["n", "extra"]).to_pylist() == [{"n": 41, "extra": '{"a":1}'}]
    for bad, message in [
        ({"table": "a"}, "not an id"),
        ({"url": "s3://a"}, "Cloud Storage"),
        ({"kind": "csv"}, "jsonl"),
    ]:
        with pytest.raises(GoogleAPICallError, match=message):
            built.bq.query(call, **good | bad)


def test_failed_dates_stay_due_and_come_again_with_the_same_keys(built, receiver):
    output = Output(url=receiver.url, batch_rows=1)
    receiver.replies += [Response(), Response(status=422), Response(), Response(status=401)]
    report = built.deliver(output)
    assert (report.dates, len(report.errors)) == ([THIRD], 2)
    assert built.deliver(output).dates == [FIRST, FOURTH]
    keys = [request.headers["Idempotency-Key"] for request in receiver.requests]
    assert keys[4:] == [*keys[:2], keys[3]]
    assert built.deliver(output, resend=True, dry_run=True).dates == [FIRST, THIRD, FOURTH]


def test_a_store_that_refuses_is_reported(built, bucket):
    report = built.deliver(Output(url="s3://missing/out", endpoint=bucket.endpoint))
    assert report.dates == [] and "cannot write s3://missing/out/dt=2025-01-01" in report.errors[0]


@pytest.mark.slow
def test_a_slow_delivery_that_overwrites_a_newer_one_leaves_the_date_due(bq, tmp_path, monkeypatch):
    orders, output, write_lines = Orders(bq), Output(url="out"), delivery._write_lines
    orders.run()

    def write_late(rows, path):
        write_lines(rows, path)
        monkeypatch.setattr(delivery, "_write_lines", write_lines)
        orders.change()
        orders.deliver(output, tmp_path)

    monkeypatch.setattr(delivery, "_write_lines", write_late)
    orders.deliver(output, tmp_path)
    assert FIRST in orders.deliver(output, tmp_path).dates
    assert [numbers(file.read_bytes()) for file in sorted(tmp_path.glob("out/*/*"))] == [[11], [], [41]]
