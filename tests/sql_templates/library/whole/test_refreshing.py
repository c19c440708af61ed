"""When a table is refreshed, and when it is left alone."""

from tests.sql_templates.library.whole.support import TOTALS, Totals, codes, why


def test_a_table_follows_its_inputs_and_is_idle_otherwise(bq):
    totals = Totals(bq).add((1, "a", 1), (2, "a", 2), (2, "b", 5))
    planned = totals.run(dry_run=True)
    assert (planned["status"], why(planned), planned["dates"]) == ("planned", "new", [])
    assert [table.table_id for table in bq.client.list_tables(bq.dataset)] == ["orders"]

    first = totals.run()
    assert (first["status"], why(first), first["rows_written"], codes(first)) == ("ok", "new", 2, [])
    assert totals.rows() == [("a", 3), ("b", 5)]
    assert totals.run()["status"] == "idle"

    totals.add((3, "b", 1))
    assert why(totals.run()) == "changed"
    assert totals.rows() == [("a", 3), ("b", 6)]

    totals.query("UPDATE `~.orders` SET amount = amount WHERE TRUE")
    totals.define(f"-- A comment.\n{TOTALS}")
    assert totals.run()["status"] == "idle"

    totals.define(TOTALS.replace("SUM(amount)", "MAX(amount) AS most, MIN(day)"))
    assert why(totals.run()) == "transform"
    assert [field.name for field in totals.table().schema] == ["customer", "most", "total"]
    assert totals.run()["status"] == "idle"
    assert [(row["status"], why(row)) for row in totals.log()] == [
        ("ok", "new"),
        ("idle", None),
        ("ok", "changed"),
        ("idle", None),
        ("ok", "transform"),
        ("idle", None),
    ]
