"""A list of flows to test run_flows on."""

from bqtools.sql import readable_json
from tests.support.flows import Flow


def entry(flow, **more) -> dict:
    """Of a `Flow`, or of a `Totals`, which is a table."""
    own = {"source": flow.source} if isinstance(flow, Flow) else {"kind": "table", "execution_options": flow.options}
    return {"transform": flow.transform, "destination": flow.destination, **own, **more}


class Script:
    def __init__(self, bq, *flows):
        self.bq = bq
        self.entries = [flow if isinstance(flow, dict) else entry(flow) for flow in flows]

    @property
    def sql(self) -> str:
        return f"CALL `{self.bq.library}.run_flows`([{', '.join(map(readable_json, self.entries))}])"

    def run(self) -> list[str]:
        """The status of each flow, or `unchanged` for one that was skipped."""
        return [
            "unchanged" if any(finding["code"] == "unchanged" for finding in row["findings"]) else row["status"]
            for row in self.logged(self.bq.job(self.sql).job_id)
        ]

    def logged(self, job_id) -> list[dict]:
        rows = self.bq.query(f"SELECT * FROM `{self.bq.id('bqtools_runs')}` WHERE job_id = @job", job=job_id)
        order = [each["destination"] for each in self.entries]
        return sorted(rows, key=lambda row: order.index(row["destination_id"]))

    def settle(self):
        """Builds the flows, and lets a run find that there is nothing more to do."""
        self.bq.query(self.sql)
        assert set(self.run()) <= {"idle", "unchanged"}
        assert set(self.run()) == {"unchanged"}
        return self
