from bqtools.library.options import DestinationTableOptions, ExecutionOptions
from bqtools.library.routines import templates
from tests.reference_page import PAGE, page


def test_the_page_is_current():
    assert PAGE.read_text("utf-8") == page(), "run `python -m tests.reference_page`"


def test_the_page_has_every_public_routine_and_run_flow_option():
    text = page()
    assert [t.name for t in templates() if (f"### {t.name}\n" in text) != t.is_public] == []
    keys = [*ExecutionOptions.model_fields, *DestinationTableOptions.model_fields]
    assert [key for key in keys if f"| `{key}` |" not in text] == []
