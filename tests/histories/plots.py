"""The setting of a history, drawn from its seed. Neighbouring seeds take turns, so a short range covers every kind."""

from dataclasses import dataclass
from random import Random

# Each kind of retention, and the layouts that it can act on.
LAYOUTS = {
    "daily expiry": ["days"],
    "hourly expiry": ["hours"],
    "DELETE of days": ["days", "hours"],
    "DELETE of hours": ["days", "days", "hours"],
    "DELETE of hours, one day kept": ["days", "days", "hours"],
    "nightly drop": ["shards"],
    "nightly drop, one missed": ["days", "shards"],
    "thinning to a fifth": ["days", "shards"],
    "thinning to two thirds": ["days"],
    "no retention": ["days", "shards"],
}
FROM_THE_OLDEST_END = list(LAYOUTS)[:6]
HARMLESS_EVENTS = ["full", "date_range", "stopped backfill", "edited transform", "additional dates"]
EVENTS = [*HARMLESS_EVENTS, "dropped destination", "truncated destination", "bad row", "allowed loss"]


@dataclass(frozen=True)
class Habits:
    """How one source is filled and trimmed."""

    layout: str
    retention: str
    rows_a_day: int = 5
    keep_days: int = 8
    is_live: bool = False
    """Today's rows arrive during the day: for shards, by streaming."""
    spares_strays: bool = False
    is_staging: bool = False
    """It is listed in allow_history_loss."""


@dataclass(frozen=True)
class Plot:
    seed: int
    sources: tuple[Habits, ...]
    events: tuple[str | None, ...]
    """One for each round after the first build."""
    is_routine: bool = False
    """Nothing happens but retention from the oldest end, and changes to recent days."""
    aggregates: bool = False
    lookback: int = 0
    lookahead: int = 0
    is_chain: bool = False
    adopts: bool = False
    settles: bool = False

    @property
    def may_ask_once(self) -> bool:
        """The first time that hours leave a daily partition, nothing shows that this is routine."""
        main = self.sources[0]
        return self.is_routine and main.layout == "days" and "DELETE of hours" in main.retention


def draw_habits(random, retention, **fixed) -> Habits:
    keep_days = 1 if "one day" in retention else 6 if "thinning" in retention else 8
    return Habits(
        random.choice(LAYOUTS[retention]),
        retention,
        rows_a_day=random.choice([5, 50]),
        keep_days=keep_days,
        is_live=keep_days > 1 and random.random() < 0.6,
        spares_strays=random.random() < 0.5,
        **fixed,
    )


def draw_plot(seed) -> Plot:
    random = Random(f"plot {seed}")
    turn, place = divmod(seed, len(LAYOUTS))
    retention = list(LAYOUTS)[place]
    is_routine = retention in FROM_THE_OLDEST_END and turn % 3 == 0
    sources = [draw_habits(random, retention)]
    # Beside a source that keeps one day, every change to a neighbouring day or source meets a held date.
    is_alone = sources[0].keep_days == 1
    for _ in range(0 if is_alone else random.choice([0, 0, 0, 1, 2])):
        other = random.choice(["no retention", "daily expiry", "DELETE of days", "nightly drop"])
        sources.append(draw_habits(random, other, is_staging=random.random() < 0.3))
    lookback, lookahead = (0, 0) if is_alone else random.choice([(0, 0), (0, 0), (0, 0), (2, 0), (0, 1), (1, 1)])
    choices = HARMLESS_EVENTS if is_routine else EVENTS
    events = [choices[(2 * seed + offset) % len(choices)] for offset in (0, 1)] + [None]
    random.shuffle(events)
    return Plot(
        seed,
        tuple(sources),
        (*events, None),
        is_routine,
        aggregates=random.random() < 0.5,
        lookback=lookback,
        lookahead=lookahead,
        is_chain=seed % 7 == 3,
        adopts=(place + turn) % 4 == 1,
        settles=random.random() < 0.25,
    )
