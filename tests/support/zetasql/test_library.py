"""ZetaSQL on every routine of the library, whether or not a test calls it."""

from types import SimpleNamespace

from bqtools.library.routines import render_library
from tests.support.zetasql.check import Statement
from tests.support.zetasql.dialect import parse
from tests.support.zetasql.service import RefusedError


def test_every_routine_parses_and_every_function_type_checks():
    ddl = {str(routine.id): routine.ddl for routine in render_library("acme-data.eu")}
    library = SimpleNamespace(routine_ddl=ddl.get, schema=lambda _: None)
    refused = {}

    for name, text in ddl.items():
        try:
            parse(text)
            Statement.resolve(text, library).check()
        except RefusedError as error:
            refused[name] = str(error)

    assert "acme-data.eu.run_flow" in ddl
    assert refused == {}
