"""Plays a plot in which lookups and definitions change, beside the sources."""

from collections import Counter

from tests.histories.edits.dependencies import Dependencies
from tests.histories.edits.oracle import ROW_BYTES, EditOracle
from tests.histories.edits.pipelines import JoiningHead
from tests.histories.edits.plots import DEFINITIONS, HARMLESS_EDITS
from tests.histories.history import History, fail_after_one_batch
from tests.histories.sources import INTRADAY


class EditHistory(History):
    def __init__(self, bq, engine, plot):
        super().__init__(bq, engine, plot)
        self.dependencies = Dependencies(bq, plot.route, self.now.date(), self.random)
        self.codes = Counter()
        self.is_undecided = False

    def play(self):
        self._begin()
        if self.plot.adopts:  # What is edited before the first run counts as what built the table.
            self._run(self.head)
        for hours, edits, changes_source, event, decision in self.plot.rounds:
            self._go_on(hours, changes_source)
            for edit in edits:
                self._edit(edit)
            if event == "stopped rebuild":
                self._run(self.head, {"batch_days": 2}, fail_after_one_batch(self.head.flow.destination), scope=set())
            self._run_round(event)
            if decision and (self.doubts or self.is_undecided):
                self._answer(decision)
        self._go_on(25, changes_source=False)
        self._run_round(None)
        for edit in HARMLESS_EDITS:
            self._edit(edit)
        self._run_again()
        return self

    def _open_head(self, sources, staging):
        oracle = EditOracle(self.ledger, staging, self.plot)
        head = JoiningHead(self.bq, self.plot, sources, oracle, self.dependencies)
        if self.plot.budget:
            rows = sum(len(source.rows(day)) for source in sources for day in source.days())
            oracle.budget = round(self.plot.budget * rows) * ROW_BYTES + 1
            head.options["max_rebuild_gb"] = oracle.budget / 1e9
            self.tell("budget", f"{oracle.budget} bytes")
        return head

    def _go_on(self, hours, changes_source):
        self._pass_time(hours)
        self.dependencies.today = self.now.date()
        for feed in self.feeds:
            feed.apply_retention()
        if changes_source:
            self._play_steps(self._draw_steps(deletions=self.random.choice([0, 1]), additions=1))
        self._write()

    def _edit(self, step):
        if step.split()[1] in (*DEFINITIONS, "definition"):
            names = self.dependencies.edit_definition(step)
            self.head.write(names)
            self.tell(step, str(self.dependencies.editions))
        else:
            self.tell(step, self.dependencies.edit_lookup(step))

    def _may_raise(self, run) -> bool:
        return bool(run.named(codes={"over_rebuild_budget"}))

    def _run(self, pipeline, options=None, observer=None, **intent):
        oracle = self.head.oracle
        oracle.states.append((self.now, self.dependencies.state()))
        parts = (item for feed in self.feeds for item in feed.source.parts.items())
        oracle.unbilled = {row.id for (_, kind), part in parts if kind == INTRADAY for row in part}
        run = super()._run(pipeline, options, observer, **intent)
        self.codes.update({finding["code"] for finding in run.findings})
        if pipeline is self.head:
            self.is_undecided = bool(run.named(codes={"over_rebuild_budget", "outdated"}))
            if run.decision and run.named(codes={"over_rebuild_budget"}):
                self.faults.append(f"{run.decision} leaves dates over the budget")
        return run
