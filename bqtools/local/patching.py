"""How a correction changes local-bigquery."""

import functools
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any


def replace(owner: Any, name: str, value: Any) -> None:
    """Set `owner.name`, and with it every copy that local-bigquery imported or listed as a rule.

    bqtools' own modules are left alone. They reach a replaced function through its module, as `errors.from_duckdb`.
    """
    original = getattr(owner, name)
    setattr(owner, name, value)
    if not isinstance(owner, ModuleType):
        return
    for module_name, module in list(sys.modules.items()):
        if module_name.startswith("local_bigquery"):
            for key, held in list(vars(module).items()):
                if held is original:
                    setattr(module, key, value)
                elif key.endswith("_RULES"):
                    held[:] = [value if rule is original else rule for rule in held]


def wrap(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    """Send calls of `owner.name` to `wrapper`, which gets the former function as its first argument."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def wrapped(*args: Any, **kwargs: Any) -> Any:
        return wrapper(original, *args, **kwargs)

    replace(owner, name, wrapped)
