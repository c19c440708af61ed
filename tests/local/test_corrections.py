import inspect
import pkgutil
import sys

from bqtools.local import correction_order, corrections, query_jobs


def test_every_correction_is_listed_once():
    modules = [f"{corrections.__name__}.{module.name}" for module in pkgutil.iter_modules(corrections.__path__)]
    assert sorted(correction.__name__ for correction in correction_order.CORRECTIONS) == [*modules, query_jobs.__name__]


def test_no_module_of_ours_holds_a_function_that_a_correction_has_replaced(engine):
    ours = [module for name, module in sys.modules.items() if name.startswith("bqtools.local")]
    stale = [
        f"{module.__name__}.{name}"
        for module in ours
        for name, held in vars(module).items()
        if inspect.isfunction(held)
        and held.__module__.startswith("local_bigquery")
        and getattr(sys.modules[held.__module__], held.__name__) is not held
    ]
    assert stale == []
