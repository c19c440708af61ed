"""The engine's time. It can be set, keeps ticking from there, and never gives the same millisecond twice."""

import threading
import time
from datetime import UTC, datetime


class Clock:
    def __init__(self) -> None:
        self._offset = 0.0
        self._last_stamp = 0
        self._lock = threading.Lock()
        self.held: datetime | None = None
        """While it is set, SQL reads this time. Modification times go on."""

    def set(self, moment: datetime | None) -> None:
        """Continue from `moment` (UTC if it has no time zone), or from the real time if it is None."""
        with self._lock:
            self._last_stamp = 0
            self._offset = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - time.time() if moment else 0.0

    def now(self) -> datetime:
        return self.held or datetime.fromtimestamp(max(time.time() + self._offset, self._last_stamp / 1000), UTC)

    def stamp(self) -> int:
        """Return a modification time in epoch milliseconds, later than every earlier one."""
        with self._lock:
            self._last_stamp = max(int((time.time() + self._offset) * 1000), self._last_stamp + 1)
            return self._last_stamp


CLOCK = Clock()
