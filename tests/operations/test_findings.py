"""Whatever keeps a table from equalling a full rebuild shows in every command, with a command that settles it."""

import json
import re
import shlex

import pytest

from bqtools.cli import findings as layout
from bqtools.records import Remedy

COPY = {"copy": "SELECT day, n FROM {{ source }} WHERE {{ bqtools.in_range('day') }}"}
ALL = [(day, 10 * day + n) for day in (1, 2, 3, 4) for n in range(4)]


def build(space, arguments="", **flow):
    """Four days of four rows each, from a partitioned source."""
    space.query("""
        CREATE TABLE `~.raw` PARTITION BY day AS
        SELECT DATE(2026, 1, d) AS day, 10 * d + n AS n FROM UNNEST([1, 2, 3, 4]) AS d, UNNEST([0, 1, 2, 3]) AS n
    """)
    space.deploy(COPY, orders={"source": "~.raw", **flow})
    space.cli(f"run {arguments}")
    space.at("10 09:00")


def without(*numbers):
    return [row for row in ALL if row[1] not in numbers]


def shown_everywhere(space, code, days, needs_decision=False):
    """Returns the printed commands, by their purpose."""
    texts = [space.cli("run").output, space.cli("status --check", exit_code=needs_decision).stdout]
    texts.append(space.cli("doctor").stdout)
    [status], [result] = space.json("status"), space.json("run")
    assert status["health"] == ("in_doubt" if needs_decision else "ok")
    diagnosed = [each["finding"] for each in space.json("doctor") if each["finding"]]
    assert status["findings"] == result["findings"] == diagnosed

    [finding] = space.project.status()[0].findings
    assert (finding.code, [day.day for day in finding.dates]) == (code, days)
    assert [each["command"] for each in diagnosed[0]["remedies"]] == [each.command for each in finding.remedies]
    for text in texts:
        assert text.count(finding.message) == 1
        assert all(f"2026-01-{day:02}" in text for day in days[:1] + days[-1:])
        assert commands(text) == {each.purpose: each.command for each in finding.remedies}
    return commands(texts[0])


def commands(text):
    return dict(re.findall(r"^ +(to [^:]+): (.*)$", text, re.MULTILINE))


def follow(space, command):
    program, *arguments = shlex.split(command)
    if program == "bqtools":
        space.cli("", *arguments)
    else:
        space.query(command)


def assert_settled(space):
    [result] = space.project.run()
    assert (result.errors, [each.code for each in result.findings if each.code != "held"]) == ([], [])
    space.cli("status --check")


@pytest.mark.slow
@pytest.mark.parametrize(("purpose", "rows"), [("to keep them", ALL), ("to rebuild them", without(10, 11, 12))])
def test_dates_held_in_doubt(space, purpose, rows):
    build(space)
    space.query("DELETE FROM `~.raw` WHERE n IN (10, 11, 12)")

    follow(space, shown_everywhere(space, "in_doubt", [1], needs_decision=True)[purpose])
    assert_settled(space)
    assert space.rows() == rows


@pytest.mark.slow
def test_dates_below_the_lower_bound(space):
    build(space, "--start-date 2026-01-03")

    follow(space, shown_everywhere(space, "below_bound", [1, 2])["to build them"])
    assert_settled(space)
    assert space.rows() == ALL


@pytest.mark.slow
def test_rows_with_no_partition(space):
    build(space)
    space.query("INSERT INTO `~.raw` VALUES (NULL, 1), ('1901-01-01', 2)")

    found = shown_everywhere(space, "undated_rows", [])
    assert sorted(n for _, n in space.query(found["to see them, in BigQuery"])) == [1, 2]
    follow(space, found["to delete them from the source"])
    assert_settled(space)
    assert space.rows("raw") == space.rows() == ALL


@pytest.mark.slow
def test_dates_that_bigquery_expired(space):
    build(space, destination_table_options={"partition_expiration_days": 20})
    space.at("23 12:00")

    follow(space, shown_everywhere(space, "expired", [1, 2])["to lift the expiry, in BigQuery"])
    assert_settled(space)
    assert space.rows() == ALL


@pytest.mark.slow
@pytest.mark.parametrize(("purpose", "rows"), [("to keep them", sorted([*ALL, (2, 7)])), ("to rebuild them", ALL)])
def test_rows_added_by_hand(space, purpose, rows):
    build(space)
    space.query("INSERT INTO `~.orders` VALUES ('2026-01-02', 7)")

    follow(space, shown_everywhere(space, "gained_rows", [2], needs_decision=True)[purpose])
    assert_settled(space)
    assert space.rows() == rows


@pytest.mark.slow
def test_rows_deleted_by_hand(space):
    build(space)
    space.query("DELETE FROM `~.orders` WHERE n IN (20, 30)")

    found = shown_everywhere(space, "deleted_rows", [2, 3])
    assert space.rows() == without(20, 30)
    follow(space, found["to bring the rows back"])
    assert_settled(space)
    assert space.rows() == ALL


@pytest.mark.slow
def test_the_command_under_one_finding_leaves_the_dates_of_another_and_names_the_target(space):
    build(space)
    file = space.folder / "bqtools.yaml"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"targets": {"live": {}}}))
    space.query("DELETE FROM `~.raw` WHERE n IN (10, 11, 12); INSERT INTO `~.orders` VALUES ('2026-01-03', 7)")

    remedies = {each.code: each.remedies for each in space.project.status()[0].findings}
    _, rebuild = remedies["gained_rows"]
    assert rebuild.command.startswith("bqtools run orders --target live --rebuild ")
    follow(space, rebuild.command)
    assert space.rows() == ALL
    assert [each.code for each in space.project.status()[0].findings] == ["in_doubt"]


@pytest.mark.slow
def test_routine_expiry_is_mentioned_once(space):
    build(space)
    space.query("DELETE FROM `~.raw` WHERE day = '2026-01-01'")
    assert space.cli("run").output.count("2026-01-01") == 1

    space.query("DELETE FROM `~.raw` WHERE day = '2026-01-02'")
    assert re.fullmatch(r"orders: nothing to do; [^\n]*\n", space.cli("run").output)
    assert space.cli("doctor").stdout.endswith("next run\n0 errors, 0 warnings\n")
    status = space.cli("status --check").stdout
    assert "  held        2026-01-01 to 2026-01-02\n" in status
    assert not re.search("warning|note|decision", status)
    assert "2026-01-01 to 2026-01-02" in space.cli("run --mode full --dry-run").stdout
    assert space.rows() == ALL


@pytest.mark.slow
def test_a_terminal_gets_wrapped_messages_and_whole_commands_and_a_stray_date_takes_one_row(space, monkeypatch):
    build(space)
    space.query("DELETE FROM `~.raw` WHERE n IN (10, 11, 12); INSERT INTO `~.raw` VALUES ('2099-01-05', 1)")
    for module in ("findings", "status"):
        monkeypatch.setattr(f"bqtools.cli.{module}.line_width", lambda: 60)

    text = space.cli("status").stdout
    assert [line.strip() for line in text.splitlines() if len(line) > 60] == [
        "to keep them: bqtools run orders --keep-history"
    ]
    assert "  2026-01     ?###\n  2099-01         +\n" in text
    assert commands(text)["to keep them"] == "bqtools run orders --keep-history"


def test_a_long_list_of_commands_is_cut_short():
    lines = layout.paragraph("note ", "Text.", [Remedy("to do it", f"step {n}") for n in range(7)]).splitlines()
    assert len(lines) == 7
    assert lines[-1].strip() == "and 2 more, which --json lists"
