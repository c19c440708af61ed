"""The functions that choose dates, on their own. Days are given by number."""

from datetime import UTC, datetime

from bqtools.sql import literal
from tests.support.flows import day

DAILY, FRESH, INTRADAY, PARTITION = 1, 2, 3, 0
INPUTS = "ARRAY<STRUCT<source INT64, source_date DATE, kind INT64, version INT64>>"


def inputs(entries):
    return f"{INPUTS}[{', '.join(f'(0, {literal(day(n))}, {kind}, {version})' for n, kind, version in entries)}]"


def test_compare_inputs_tells_changed_from_lost(module_bq):
    # Output day 5 reads days 4 to 6. A partitioned source starts at day 5. Entries are (day, kind, version).
    own = (5, DAILY, 50)
    cases = {
        "the same": ([own], [own], (False, False)),
        "rewritten": ([own], [(5, DAILY, 51)], (True, False)),
        "a neighbour arrives": ([own], [own, (6, INTRADAY, 60)], (True, False)),
        "a neighbour expires": ([(4, DAILY, 40), own], [own], (False, False)),
        "intraday gives way to daily": ([(5, INTRADAY, 52)], [own], (True, False)),
        "intraday goes after daily came": ([own, (5, INTRADAY, 52)], [own], (True, False)),
        "daily expires, intraday stays": ([own, (5, INTRADAY, 52)], [(5, INTRADAY, 52)], (False, True)),
        "fresh shows up behind an expired daily": ([own], [(5, FRESH, 53)], (False, True)),
        "own input lost, neighbour rewritten": ([own, (6, DAILY, 60)], [(6, DAILY, 61)], (True, True)),
        "all that it read is lost": ([(4, DAILY, 40)], [], (False, True)),
        "an input outside today's window": ([own, (9, DAILY, 90)], [own], (False, False)),
        "a partition empties": ([(5, PARTITION, 1), (6, PARTITION, 2)], [(5, PARTITION, 1)], (True, False)),
        "a partition expires": ([(4, PARTITION, 1), (5, PARTITION, 2)], [(5, PARTITION, 2)], (False, False)),
    }
    columns = []
    for recorded, current, _ in cases.values():
        lost_before = literal(day(5) if recorded[0][1] == PARTITION else day(9999))
        sources = f"[STRUCT(0, TRUE, DATE '2024-01-05', DATE '2024-01-09', {lost_before}, CURRENT_TIMESTAMP())]"
        arguments = f"DATE '2024-01-05', {inputs(recorded)}, {inputs(current)}, {sources}, 1, 1"
        columns.append(f"{module_bq.routine('compare_inputs')}({arguments})")
    [row] = module_bq.query(f"SELECT {', '.join(columns)}")

    found = {name: (cell["is_changed"], cell["is_held"]) for name, cell in zip(cases, row.values(), strict=True)}
    assert found == {name: case[2] for name, case in cases.items()}


def test_date_reason_weighs_facts_and_options(module_bq):
    def reason(
        options=None, built="TIMESTAMP '2024-01-06'", rows=1, changed=False, held=False, streaming=False, bound=1
    ):
        record = f"STRUCT({inputs([])}, 1, CAST({built} AS TIMESTAMP), TIMESTAMP '2024-01-06', 'old', FALSE)"
        facts = f"STRUCT({record}, {rows}, {changed}, {held}, {streaming}, FALSE, FALSE)"
        run = f"""STRUCT(TIMESTAMP '2024-01-09 03:00:00', TRUE, 'new', TIMESTAMP '2024-01-01', DATE '2023-01-01',
            {literal(day(bound))}, DATE '2024-01-06')"""
        typed = f"{module_bq.routine('typed_options')}({literal(options or {})})"
        return f"{module_bq.routine('date_reason')}(DATE '2024-01-05', {facts}, {run}, {typed})"

    cases = [
        (reason(), None),
        (reason(built="NULL", rows=0), "new"),
        (reason(built="NULL", rows=0, bound=6), None),
        (reason(rows=0), "missing"),
        (reason(changed=True, streaming=True), "changed"),
        (reason(streaming=True), "streaming"),
        (reason({"execution_mode": "full"}, held=True), "held"),
        (reason({"execution_mode": "full", "allow_history_loss": True}, held=True), "full"),
        (reason({"latest_date": "2024-01-04"}, changed=True), None),
        (reason({"on_transform_change": "rebuild"}), "transform"),
        (reason({"replace_additional_date_partitions": 1}), None),
        (reason({"replace_additional_date_partitions": 2}), "additional"),
        (reason({"settle_after_days": 3}), "settle"),
        (reason({"settle_after_days": 3, "time_zone": "America/Los_Angeles"}), None),
        (reason({"settle_after_days": 0}), None),
    ]
    [row] = module_bq.query(f"SELECT {', '.join(call for call, _ in cases)}")
    assert list(row.values()) == [expected for _, expected in cases]


def test_choose_dates_puts_recurring_work_last_and_lets_it_take_turns(module_bq):
    early, late = datetime(2024, 2, 1, tzinfo=UTC), datetime(2024, 2, 2, tzinfo=UTC)
    verdicts = [
        (1, "held", early),
        (2, "streaming", late),
        (3, "streaming", early),
        (4, "changed", late),
        (5, "new", late),
    ]
    array = ", ".join(f"STRUCT({literal(day(n))}, '{why}', TIMESTAMP '{at}')" for n, why, at in verdicts)
    [row] = module_bq.query(
        "SELECT " + ", ".join(f"{module_bq.routine('choose_dates')}([{array}], {cap})" for cap in (1, 3, "NULL"))
    )
    assert [[entry["date"].day for entry in cell] for cell in row.values()] == [[4], [3, 4, 5], [2, 3, 4, 5]]


def test_batch_dates_splits_at_gaps_at_the_size_and_around_updates(module_bq):
    planned = {1: "settle", 2: "new", 3: "new", 4: "new", 6: "changed"}
    array = ", ".join(f"STRUCT({literal(day(n))}, '{why}')" for n, why in planned.items())
    [row] = module_bq.query(
        "SELECT " + ", ".join(f"{module_bq.routine('batch_dates')}([{array}], 2, {flag})" for flag in (False, True))
    )
    assert [[(b["start_date"].day, b["end_date"].day, b["is_update"]) for b in cell] for cell in row.values()] == [
        [(1, 2, False), (3, 4, False), (6, 6, False)],
        [(1, 1, True), (2, 3, False), (4, 4, False), (6, 6, False)],
    ]
