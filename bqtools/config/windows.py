"""The date macros of one SQL file, which note the filters that they write so that late rows can be checked."""

from collections.abc import Sequence
from typing import Any

from bqtools.config.window_filters import Filter


class DateMacros:
    """Stands for macros/dates.sql in a SQL file."""

    def __init__(self, module: Any) -> None:
        self._module = module
        self.filters: dict[str, Filter] = {}
        """By their SQL."""

    def __getattr__(self, name: str) -> Any:
        return getattr(self._module, name)

    def shard_filter(self, lookback: int | None = None, lookahead: int | None = None) -> str:
        sql: str = self._module.shard_filter(lookback, lookahead)
        self.filters[sql] = Filter("arrival", None, self._module.shard_date(), lookback, lookahead)
        return sql

    def date_filter(self, expression: str, lookback: int | None = None, lookahead: int | None = None) -> str:
        sql: str = self._module.date_filter(expression, lookback, lookahead)
        self.filters[sql] = Filter("arrival", None, expression, lookback, lookahead)
        return sql

    def in_range(self, expression: str) -> str:
        sql: str = self._module.in_range(expression)
        self.filters.setdefault(sql, Filter("own", expression))
        return sql

    def in_window(self, date: str, arrival: str | None = None) -> str:
        both = Filter("both", date, arrival or self._module.shard_date())
        self.filters[self.check(date, both)] = both
        return str(self._module.in_window(date, arrival))

    def check(self, own: str, window: Filter, conditions: Sequence[str] = ()) -> str:
        """The condition that keeps a row by its own date, or raises. Only a row that meets `conditions` raises."""
        return str(self._module.arrival_check(own, window.arrival, window.lookback, window.lookahead, conditions))

    def checked(self, sql: str, destination: str) -> str:
        """The rendered file, with a check wherever one row meets a filter on its arrival and one on its own date."""
        roles = {each.role for each in self.filters.values()}
        if "both" not in roles and roles != {"arrival", "own"}:
            return sql
        from bqtools.config.window_checks import with_checks

        return with_checks(sql, self.filters, self.check, destination)
