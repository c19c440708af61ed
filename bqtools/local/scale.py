"""Lets small tables stand for large ones, in bills and in metadata alike. `Meter.scale` sets it."""

from fnmatch import fnmatchcase

FACTORS: dict[str, float] = {}


def of(name: str) -> float:
    return next((factor for pattern, factor in FACTORS.items() if fnmatchcase(name, pattern)), 1)
