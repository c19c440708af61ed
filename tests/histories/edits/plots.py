"""The setting of a history in which people also edit what the transform depends on."""

from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from tests.histories.plots import Plot, draw_habits

TABLE, BEHIND_VIEW, LISTED_VIEW, DAILY_VIEW = "a table", "a table behind a view", "a view with reads", "a bare view"
ROUTES = [TABLE, LISTED_VIEW, TABLE, DAILY_VIEW, BEHIND_VIEW]
# Each join, and whether the lookup has a key. That is for a LEFT JOIN only.
JOINS = [("LEFT JOIN", True), ("LEFT JOIN", False), ("LEFT JOIN", True), ("INNER JOIN", False)]
# In whole reads of the sources, as they are at the start.
BUDGETS = [None, 1.6, 0.15]
RETENTIONS = ["no retention", "daily expiry", "no retention", "DELETE of days", "nightly drop", "no retention"]

DEFINITIONS = ["transform", "view", "function"]
HARMLESS_EDITS = ["equal reload", *(f"commented {name}" for name in DEFINITIONS)]
# The steps of an arc come in successive rounds.
ARCS = [
    ["changed row", "reverted lookup"],
    ["edited transform", "reverted definition"],
    ["trimmed lookup", "refilled lookup"],
    ["edited view", "added row"],
    ["emptied lookup", "refilled lookup"],
    ["edited function", "deleted row"],
    ["changed row", "changed row"],
]
EDITS = sorted({edit for arc in ARCS for edit in arc})
EVENTS = ["full", "date_range", "allowed loss", "stopped rebuild", "dropped destination"]


class Round(NamedTuple):
    hours: int
    """Since the round before."""
    edits: tuple[str, ...] = ()
    changes_source: bool = False
    event: str | None = None
    decision: str | None = None
    """The answer, if the run leaves anything to decide."""


@dataclass(frozen=True, kw_only=True)
class EditPlot(Plot):
    events: tuple[str | None, ...] = ()
    rounds: tuple[Round, ...]
    route: str = TABLE
    join: str = "LEFT JOIN"
    is_keyed: bool = False
    names_columns: bool = False
    """The lookup's options say which columns it gives and fills."""
    budget: float | None = None
    on_transform_change: str | None = None


def draw_rounds(random, seed) -> tuple[Round, ...]:
    arcs = [ARCS[(3 * seed + offset) % len(ARCS)] for offset in range(3)]
    random.shuffle(arcs)
    edits = [edit for arc in arcs for edit in arc]
    event_place = random.randrange(len(edits))
    return tuple(
        Round(
            random.choice([2, 7, 7, 25, 31]),
            (edit, *random.sample(EDITS + HARMLESS_EDITS, random.choice([0, 0, 1]))),
            changes_source=random.random() < 0.5,
            event=[*EVENTS, None][seed % (len(EVENTS) + 1)] if place == event_place else None,
            decision=random.choice([None, None, "keep_history", "rebuild"]),
        )
        for place, edit in enumerate(edits)
    )


def draw_edit_plot(seed) -> EditPlot:
    random = Random(f"edit plot {seed}")
    sources = [draw_habits(random, random.choice(RETENTIONS))]
    if random.random() < 0.2:
        sources.append(draw_habits(random, random.choice(RETENTIONS), is_staging=random.random() < 0.3))
    join, is_keyed = JOINS[seed % len(JOINS)]
    lookback, lookahead = random.choice([(0, 0), (0, 0), (0, 0), (0, 0), (1, 0), (0, 1)])
    return EditPlot(
        seed,
        tuple(sources),
        rounds=draw_rounds(random, seed),
        aggregates=random.random() < 0.5,
        lookback=lookback,
        lookahead=lookahead,
        is_chain=seed % 7 == 2,
        adopts=seed % 7 in (1, 5),
        route=ROUTES[seed % len(ROUTES)],
        join=join,
        is_keyed=is_keyed,
        names_columns=random.random() < 0.5,
        budget=BUDGETS[seed % len(BUDGETS)],
        on_transform_change={5: "keep", 8: "rebuild"}.get(seed % 11),
    )
