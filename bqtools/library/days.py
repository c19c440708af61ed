"""Dates as users write them."""

import re
from datetime import date
from typing import Annotated

from pydantic import BeforeValidator


def _compact_date(value: object) -> object:
    text = str(value)
    return f"{text[:4]}-{text[4:6]}-{text[6:]}" if re.fullmatch(r"\d{8}", text) else text


Day = Annotated[date, BeforeValidator(_compact_date)]
