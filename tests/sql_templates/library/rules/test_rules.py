"""The functions that decide, with literal answers, on the engine and on ZetaSQL's evaluator."""

import pytest

from bqtools.library.routines import render_library
from bqtools.sql import literal
from tests.support.zetasql.evaluate import evaluate

WAS = {
    "source": 0,
    "source_date": "DATE '2024-01-05'",
    "kind": "'partition'",
    "version": 1,
    "row_count": 100,
    "days": 1,
    "hours": 0,
    "loss": "CAST(NULL AS STRING)",
    "fewest_rows": "NULL",
    "seen_version": "NULL",
    "seen_rows": "NULL",
}
NOW = {
    "kind": "'partition'",
    "version": 2,
    "row_count": 100,
    "hours": 0,
    "is_streaming": False,
    "upstream_says": "CAST(NULL AS STRING)",
}
AROUND = {
    "is_oldest": False,
    "is_only_date": False,
    "is_recent": False,
    "stray_rows_before": "NULL",
    "follows_loss": False,
    "follows_gap": False,
    "follows_trimming": False,
    "is_in_thinned_part": False,
    "source_was_emptied": False,
    "usual_rows": 100,
}
FACTS = {
    "built_at": "TIMESTAMP '2024-01-06 00:00:00+00'",
    "rebuild": "CAST(NULL AS STRING)",
    "recorded_rows": 1,
    "present_rows": 1,
    "has_own_input": True,
    "is_changed": False,
    "is_streaming": False,
    "stale_reason": "CAST(NULL AS STRING)",
    "hold": "CAST(NULL AS STRING)",
    "failure": "CAST(NULL AS STRING)",
}
RUN = {
    "now": "TIMESTAMP '2024-01-09 03:00:00+00'",
    "expired_through": "DATE '2023-01-01'",
    "lower_bound": "DATE '2024-01-01'",
    "last_built": "DATE '2024-01-06'",
    "source_is_empty": False,
}
GONE = {"kind": "CAST(NULL AS STRING)", "row_count": 0}
UNBUILT = {"built_at": "CAST(NULL AS TIMESTAMP)", "recorded_rows": 0, "present_rows": 0}


def struct(usual, changes):
    return f"STRUCT({', '.join(f'{value} AS {name}' for name, value in (usual | changes).items())})"


@pytest.fixture(params=["engine", "zetasql"])
def answers(request, module_bq):
    """Takes pairs of an expression and its right value, and gives the values found and the right ones."""

    def run(cases):
        sql = "SELECT " + ", ".join(f"{call} AS case_{number}" for number, (call, _) in enumerate(cases))
        on_engine = request.param == "engine"
        [row] = module_bq.query(sql) if on_engine else evaluate(module_bq, sql, render_library(module_bq.library))
        return list(row.values()), [right for _, right in cases]

    return run


def test_what_has_become_of_an_input(module_bq, answers):
    def trend(was, now, source_is_empty=False):
        return f"{module_bq.routine('input_trend')}({struct(WAS, was)}, {struct(NOW, now)}, {source_is_empty})"

    daily, intraday = {"kind": "'daily'"}, {"kind": "'intraday'"}
    got, right = answers(
        [
            (trend({}, {"row_count": 101}), "whole"),
            (trend({}, {"row_count": 99}), "shrunk"),
            (trend({}, GONE), "gone"),
            (trend({"row_count": 0}, GONE), "whole"),
            (trend(intraday | {"row_count": 0}, GONE), "gone"),
            (trend(daily, intraday), "gone"),
            (trend(intraday, daily | {"row_count": 1}), "better"),
            (trend(daily, daily | {"row_count": 0}, source_is_empty=True), "gone"),
            (trend({"row_count": "NULL"}, {}), "unknown"),
            (trend({"hours": 0b0110}, {"hours": 0b1100, "row_count": 200}), "beheaded"),
            (trend({"hours": 0b0110}, {"hours": 0b0010, "row_count": 50}), "shrunk"),
        ]
    )
    assert got == right


def test_which_inputs_are_lost(module_bq, answers):
    def loss(trend, rows=0, was=None, now=None, **around):
        current = struct(NOW, {"row_count": rows} | (now or {}))
        arguments = f"{struct(WAS, was or {})}, {current}, '{trend}', {struct(AROUND, around)}"
        return f"{module_bq.routine('input_loss')}({arguments})"

    def lost(how, fewest, **more):
        return {"loss": f"'{how}'", "fewest_rows": fewest, **more}

    daily = {"kind": "'daily'"}
    got, right = answers(
        [
            (loss("gone", is_oldest=True), "expired"),
            (loss("gone", is_oldest=True, source_was_emptied=True), "doubtful"),
            (loss("gone"), "doubtful"),
            (loss("gone", is_oldest=True, now={"upstream_says": "'built'"}), None),
            (loss("shrunk", 50), None),
            (loss("shrunk", 49), "doubtful"),
            (loss("shrunk", 99, is_oldest=True), "shrunk"),
            (loss("shrunk", 99, is_oldest=True, is_only_date=True), None),
            (loss("shrunk", 99, is_oldest=True, follows_trimming=True), "trimmed"),
            (loss("shrunk", 99, stray_rows_before=3), "shrunk"),
            (loss("shrunk", 99, stray_rows_before=50), None),
            (loss("shrunk", 74, is_in_thinned_part=True), "doubtful"),
            (loss("shrunk", 75, is_in_thinned_part=True), None),
            (loss("shrunk", 99, now={"upstream_says": "'edited'"}, is_oldest=True), None),
            (loss("shrunk", 99, now={"upstream_says": "'edited'"}, is_oldest=True, follows_loss=True), "shrunk"),
            (loss("shrunk", 1, daily, daily), None),
            (loss("shrunk", 49, daily, daily, is_oldest=True), "doubtful"),
            (loss("shrunk", 50, daily, daily, is_oldest=True), None),
            (loss("shrunk", 0, daily | {"row_count": 4}, daily, is_oldest=True), None),
            (loss("shrunk", 1, daily, daily, follows_loss=True), "doubtful"),
            (loss("beheaded", 200, is_oldest=True, is_only_date=True), "trimmed"),
            (loss("unknown", 50, follows_loss=True), None),
            (loss("unknown", 49), "doubtful"),
            (loss("unknown", 49, is_recent=True), None),
            (loss("unknown", 49, {"version": "NULL"}), None),
            (loss("unknown", 49, {"version": "NULL"}, is_oldest=True), "doubtful"),
            (loss("unknown", 5, follows_gap=True), "doubtful"),
            (loss("unknown", 99, is_oldest=True), "doubtful"),
            (loss("unknown", 100, is_oldest=True), None),
            (loss("unknown", 50, {"version": "NULL"}, is_oldest=True), None),
            (loss("unknown", 99, now={"hours": 0b110}, is_oldest=True), "trimmed"),
            (loss("unknown", 49, daily, daily, follows_gap=True), "doubtful"),
            (loss("unknown", 50, daily, daily, follows_gap=True), None),
            (loss("shrunk", 49, lost("expired", 0)), "expired"),
            (loss("shrunk", 50, lost("expired", 0)), None),
            (loss("shrunk", 94, lost("trimmed", 90)), "trimmed"),
            (loss("shrunk", 95, lost("trimmed", 90)), None),
            (loss("whole", 100, lost("trimmed", 99)), "trimmed"),
            (loss("shrunk", 1, lost("expired", 0, row_count=2)), "expired"),
            (loss("whole", 1, lost("expired", 0, row_count=1)), None),
            (loss("gone", 0, lost("shrunk", 90)), "shrunk"),
            (loss("gone", 0, lost("doubtful", 9), is_oldest=True), "doubtful"),
            (loss("better", 1, lost("doubtful", 0)), None),
        ]
    )
    assert got == right


def test_which_losses_were_on_purpose(module_bq, answers):
    def is_deletion(day_before, skips_one_day=False, **was):
        return f"{module_bq.routine('is_deletion')}({struct(WAS, was)}, {day_before}, {skips_one_day})"

    got, right = answers(
        [
            (is_deletion(50), True),
            (is_deletion(49), False),
            (is_deletion("NULL"), False),
            (is_deletion(100, skips_one_day=True), False),
            (is_deletion(100, kind="'daily'"), False),
            (is_deletion(100, days=31), False),
            (is_deletion(100, loss="'doubtful'"), False),
        ]
    )
    assert got == right


@pytest.mark.slow
def test_the_verdict_on_a_date(module_bq, answers):
    def verdict(facts=None, run=None, **options):
        typed = f"{module_bq.routine('typed_options')}({literal(options)})"
        arguments = f"DATE '2024-01-05', {struct(FACTS, facts or {})}, {struct(RUN, run or {})}, {typed}"
        return f"{module_bq.routine('date_verdict')}({arguments})"

    doubt = {"hold": "'in_doubt'"}
    got, right = answers(
        [
            (verdict(), None),
            (verdict(UNBUILT), "new"),
            (verdict(UNBUILT, {"lower_bound": "DATE '2024-01-06'"}), "below_bound"),
            (verdict({"present_rows": 0}), "missing"),
            (verdict({"present_rows": 0}, {"expired_through": "DATE '2024-01-05'"}), "expired"),
            (verdict({"is_changed": True}, {"expired_through": "DATE '2024-01-05'"}), "changed"),
            (verdict({"is_changed": True, "is_streaming": True}), "changed"),
            (verdict({"failure": "'same'", "is_changed": True}), "failing"),
            (verdict({"failure": "'same'", "is_streaming": True}), "streaming"),
            (verdict({"hold": "'held'"}, execution_mode="full", decision="rebuild"), "held"),
            (verdict({"hold": "'lifted'"}, execution_mode="full"), "full"),
            (verdict({"hold": "'lifted'"}), "held"),
            (verdict(doubt | {"present_rows": 0}), "history_gone"),
            (verdict(doubt, decision="rebuild"), "decided"),
            (verdict(doubt, {"source_is_empty": True}, decision="rebuild"), "in_doubt"),
            (verdict({"rebuild": "'transform'"}), "transform"),
            (verdict({"rebuild": "'lookup'", "is_streaming": True}), "streaming"),
            (verdict({"rebuild": "'lookup_shrank'"}, execution_mode="full"), "lookup_shrank"),
            (verdict({"rebuild": "'lookup_shrank'"}, decision="rebuild"), "decided"),
            (verdict({"rebuild": "'held'"}, decision="rebuild"), "held"),
            (verdict(replace_additional_date_partitions=1), None),
            (verdict(replace_additional_date_partitions=2), "additional"),
            (verdict(settle_after_days=3), "settle"),
            (verdict(settle_after_days=3, time_zone="America/Los_Angeles"), None),
            (verdict(settle_after_days=0), None),
        ]
    )
    assert got == right


@pytest.mark.slow
def test_what_an_edit_or_a_changed_lookup_means_for_a_date(module_bq, answers):
    edited = {
        "has_old_definition": True,
        "has_old_lookup": False,
        "is_explicit": False,
        "is_protected": False,
        "has_lost_input": False,
        "status": "CAST(NULL AS STRING)",
        "is_as_decided": False,
    }

    def verdict(facts=None, **options):
        typed = f"{module_bq.routine('typed_options')}({literal(options)})"
        return f"{module_bq.routine('rebuild_verdict')}({struct(edited, facts or {})}, {typed})"

    kept = {"status": "'kept'", "is_as_decided": True}
    got, right = answers(
        [
            (verdict(), "transform"),
            (verdict({"has_old_definition": False}), None),
            (verdict({"has_old_definition": False, "has_old_lookup": True}, on_transform_change="keep"), "lookup"),
            (verdict(on_transform_change="keep", decision="rebuild"), "older"),
            (verdict({"is_protected": True}), "outdated"),
            (verdict({"is_protected": True, "is_explicit": True}), "transform"),
            (verdict({"is_protected": True, "status": "'admitted'"}), "transform"),
            (verdict({"has_lost_input": True}, decision="rebuild"), "outdated"),
            (verdict(kept | {"is_explicit": True}), "outdated"),
            (verdict(kept | {"is_as_decided": False}), "kept_before"),
            (verdict(kept, decision="rebuild"), "transform"),
        ]
    )
    assert got == right
