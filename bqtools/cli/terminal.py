"""What the reports may assume of where they print."""

import sys


def draws_lines() -> bool:
    """Whether stdout is a terminal that takes UTF-8. Anything else gets bars and trees in ASCII."""
    return sys.stdout.isatty() and (sys.stdout.encoding or "").lower().replace("-", "") == "utf8"
