"""Plays one plot: rounds of steps on the sources, each followed by runs that the oracle judges."""

from collections import Counter
from contextlib import nullcontext
from datetime import UTC, datetime, timedelta
from random import Random

from tests.histories.feeds import ADDITIONS, DELETIONS, Feed
from tests.histories.oracle import Oracle
from tests.histories.pipelines import Head, Tail
from tests.histories.sources import Ledger, Removal, Source
from tests.support.flows import observing

START = datetime(2024, 3, 11, 2, 30, tzinfo=UTC)
AT_THE_OLDEST_END = "delete at the oldest end"
CUT_BEFORE_ADOPTION = "cut before adoption"
QUOTA = "an injected quota error"


def fail_after_one_batch(destination):
    has_written = False

    def observer(step):
        nonlocal has_written
        has_written |= step.text.startswith(f"INSERT INTO `{destination}`")
        if has_written and step.text.startswith("BEGIN TRANSACTION"):
            raise RuntimeError(QUOTA)

    return observer


class History:
    def __init__(self, bq, engine, plot):
        self.bq, self.engine, self.plot = bq, engine, plot
        self.random = Random(f"steps {plot.seed}")
        self.ledger = Ledger()
        self.now = START
        self.story = [str(plot)]
        self.steps, self.reasons = Counter(), Counter()
        self.run_count = 0
        self.faults = []
        self.doubts = set()
        self.bad_rows = []
        self.feeds = [self._open_feed(place, habits) for place, habits in enumerate(plot.sources)]
        self.pipelines = []

    def _open_feed(self, place, habits):
        source = Source(self.bq, f"src{place}", habits.layout, self.ledger)
        first_day = START.date() - timedelta(habits.keep_days + self.random.randint(0, 2))
        return Feed(source, habits, first_day, self.random, self.tell)

    def tell(self, step, detail=""):
        self.steps[step] += 1
        self.story.append(f"  {step}  {detail}")

    def play(self):
        self._begin()
        for event in self.plot.events:
            self._change_sources(event)
            self._run_round(event)
            if self.doubts and not self.plot.is_routine and self.random.random() < 0.25:
                self._answer(self.random.choice(["keep_history", "rebuild"]))
            elif self.doubts and self.plot.may_ask_once and not self.steps["decision keep_history"]:
                self._answer("keep_history")
        self._run_again()
        if self.plot.is_routine and self.doubts:
            self.faults.append(f"routine retention leaves a decision on {sorted(map(str, self.doubts))}")
        return self

    def _begin(self):
        self._pass_time(0)
        self._write()
        staging = {feed.source.name for feed in self.feeds if feed.habits.is_staging}
        self.head = self._open_head([feed.source for feed in self.feeds], staging)
        self.pipelines = [self.head]
        if self.plot.adopts:
            self.tell("adoption")
            self.head.create_table(self.feeds[0].regular_days()[0], START.date() - timedelta(1))
        if "bad row" in self.plot.events:
            self._define_assertion()
        if not self.plot.adopts:
            self._run(self.head)
        if self.plot.is_chain:
            self.tell("chain")
            tail = Tail(self.bq, self.head, Oracle(self.ledger, staging))
            tail.define()
            self.pipelines.append(tail)
            self._run(tail)

    def _open_head(self, sources, staging):
        return Head(self.bq, self.plot, sources, Oracle(self.ledger, staging))

    def _define_assertion(self):
        """BigQuery creates a function only over a table that exists."""
        self.bq.query(
            f"CREATE TABLE IF NOT EXISTS `{self.head.flow.destination}` (day DATE, ids STRING, stamp STRING) "
            "PARTITION BY day"
        )
        self.head.flow.assertion("ids LIKE '%-%'", columns="day")

    def _pass_time(self, hours):
        self.now += timedelta(hours=hours)
        self.engine.set_clock(self.now)
        self.story.append(f"{self.now:%F %R}")
        for feed in self.feeds:
            feed.pass_time(self.now)

    def _write(self):
        for feed in self.feeds:
            feed.source.write()

    def _change_sources(self, event):
        main = self.feeds[0]
        self._pass_time(self.random.choice([7, 7, 24] if main.habits.keep_days == 1 else [7, 24, 31, 48]))
        for feed in self.feeds:
            feed.apply_retention()
        main.mend(self.bad_rows)
        if event == "bad row":
            self.bad_rows = main.add_bad_row()
        if self.plot.is_routine:
            steps = ["late rows", "rewrite"] if main.habits.keep_days > 1 else []
        else:
            steps = self._draw_steps(deletions=self.random.choice([1, 1, 2]), additions=2)
        self._play_steps(steps)
        if self.plot.adopts and not self.head.has_run:
            self._mark_cuts_before_adoption()
        self._write()

    def _draw_steps(self, deletions, additions) -> list[str]:
        return self.random.sample(list(DELETIONS), deletions) + self.random.sample(list(ADDITIONS), additions)

    def _play_steps(self, steps):
        earlier = set(self.ledger.deleted)
        for step in steps:
            self.random.choice([self.feeds[0], *self.feeds]).change(step, recent=self.plot.is_routine)
        self._mark_the_oldest_end(self.ledger.deleted.keys() - earlier)

    def _mark_cuts_before_adoption(self):
        """Nothing records what an adopted date was built from. Those that have lost a part of it are counted apart."""
        retired, main = self.ledger.retired, self.feeds[0].source
        for day, content in self.head.oracle.table.items():
            if main.rows(day):
                for id_ in retired.keys() & content.ids:
                    retired[id_] = retired[id_]._replace(step=CUT_BEFORE_ADOPTION)

    def _mark_the_oldest_end(self, ids):
        """A deletion with no older date left before it looks just like retention, so it is counted apart."""
        oldest = {feed.source.name: feed.oldest_day() for feed in self.feeds}
        for id_ in ids:
            removal = self.ledger.deleted[id_]
            if removal.day <= oldest[removal.source] and removal.step in DELETIONS:
                self.ledger.deleted[id_] = removal._replace(step=AT_THE_OLDEST_END)

    def _run_round(self, event):
        head, options, intent = self.head, {}, {}
        if event and event != "bad row":
            self.tell(event)
        match event:
            case "full":
                options = {"execution_mode": "full"}
            case "date_range" | "allowed loss":
                first = self.now.date() - timedelta(self.random.randint(4, 10))
                span = [first + timedelta(offset) for offset in range(4)]
                options = {"execution_mode": "date_range", "start_date": span[0], "end_date": span[-1]}
                intent = {"scope": set(span)}
                if event == "allowed loss":
                    options["allow_history_loss"] = True
                    intent["given_up"] = set(span)
                self._run(head, options, **intent)
                options, intent = {}, {}
            case "stopped backfill":
                head.change_lookup()
                stop = fail_after_one_batch(head.flow.destination)
                self._run(head, {"execution_mode": "full", "batch_days": 3}, stop, scope=set())
            case "edited transform" if head.has_run:  # An adopted table counts as built by the transform of the day.
                head.edit_transform()
            case "additional dates":
                options = {"replace_additional_date_partitions": 4}
            case "dropped destination" | "truncated destination":
                self.bq.query(f"{'DROP' if 'dropped' in event else 'TRUNCATE'} TABLE `{head.flow.destination}`")
                head.oracle.wipe()
        self.doubts = self._run(head, options).doubts()
        for tail in self.pipelines[1:]:
            self.doubts |= self._run(tail).doubts()

    def _answer(self, decision):
        self.tell(f"decision {decision}")
        for pipeline in self.pipelines:
            asked = pipeline.doubts
            intent = {"accepted" if decision == "keep_history" else "given_up": asked}
            run = self._run(pipeline, {"decision": decision}, **intent)
            if left := (run.doubts() & asked) - run.named(codes={"failing"}):
                self.faults.append(f"{pipeline.name}: {decision} leaves a decision on {sorted(map(str, left))}")
        self.doubts = set()

    def _run_again(self):
        """A second run builds only what is streaming, and what that changes downstream."""
        for feed in self.feeds:
            feed.stream()
        self._write()
        streaming = set()
        for pipeline in self.pipelines:
            reasons = self._run(pipeline).reasons
            streaming |= {day for day, reason in reasons.items() if reason == "streaming"}
            if needless := {str(day): reason for day, reason in reasons.items() if day not in streaming}:
                self.faults.append(f"{pipeline.name}: a second run builds {needless}")

    def _may_raise(self, run) -> bool:
        return any(row.id not in self.ledger.deleted for row in self.bad_rows) and bool(run.named(levels={"error"}))

    def _run(self, pipeline, options=None, observer=None, **intent):
        with observing(self.engine, observer) if observer else nullcontext():
            run, error = pipeline.run(**(options or {}))
        vars(run).update(intent)
        self.run_count += 1
        self.reasons.update(run.reasons.values())
        self.story.append(f"RUN {pipeline.name} {options or ''}\n{run}")
        if error and not (observer and QUOTA in error) and not self._may_raise(run):
            self.faults.append(f"{pipeline.name}: the run raised {error}")

        oracle, table = pipeline.oracle, pipeline.table()
        origins = {
            row.id: Removal("arrival", feed.source.name, day)
            for feed in self.feeds
            for day in feed.source.days()
            for row in feed.source.rows(day)
        }
        before = set(oracle.verdicts)
        upstream = None if pipeline is self.head else self.head.oracle
        oracle.judge(run, table, pipeline.rebuild(self.now.date(), table), origins, upstream)
        self.story += [f"    !! {' '.join(map(str, new))}" for new in sorted(oracle.verdicts - before) if new.is_wrong]
        self.story += [f"    !! {fault}" for fault in oracle.faults]
        self.faults += [f"{pipeline.name}: {fault}" for fault in oracle.faults]
        oracle.faults.clear()
        pipeline.doubts = run.doubts()
        return run
