"""The SQL validation and the option models accept and refuse the same values."""

import json

import pytest
from pydantic import ValidationError

from bqtools.library.options import DestinationTableOptions, ExecutionOptions

EXECUTION = [
    ({"execution_mode": "Date_Range", "start_date": "2024-02-29", "end_date": 20240301, "dry_run": True}, None),
    ({"export_types": ["DAILY", "fresh"], "time_zone": "Pacific/Auckland", "max_source_gb": 0.5}, None),
    ({"assertions": ["p.d.a", {"on_failure": "WARN", "function": "p.d.b"}], "settle_updates": {"a": "1"}}, None),
    ({"mode": "full"}, 'unknown key "mode". The keys are: additional_sources, '),
    ({"lookback_days": "many"}, 'lookback_days is "many". It must be a whole number from 0 to 3660'),
    ({"lookback_days": -1}, "lookback_days is -1"),
    ({"lookback_days": 1.5}, "lookback_days is 1.5"),
    ({"batch_days": 4001}, "from 1 to 4000"),
    ({"max_source_gb": 0}, "a number above 0"),
    ({"start_date": "2023-02-29"}, "a date as YYYY-MM-DD or YYYYMMDD"),
    ({"end_date": "01/02/2024"}, 'end_date is "01/02/2024"'),
    ({"time_zone": "Mars/Base"}, "a time zone such as"),
    ({"export_types": []}, "export_types is []"),
    ({"export_types": ["weekly"]}, "each one of daily, fresh, intraday"),
    ({"allow_history_loss": "maybe"}, "true or false or a list, each an id"),
    ({"allow_history_loss": ["p.d.staging"], "decision": "Keep_History"}, None),
    ({"decision": "keep"}, "one of rebuild, keep_history"),
    ({"assertions": [{"function": "p.d.a", "level": "warn"}]}, "an object with function"),
]
TABLE = [
    ({"clustering_column_list": ["a", "b", "c", "d"], "labels": {}, "description": 'a "b"\n\\'}, None),
    ({"clustering_column_list": ["a", "b", "c", "d", "e"]}, "a list of at most 4"),
    ({"labels": {"a": 1}}, "an object with text values"),
    ({"expiration_timestamp": "soon"}, "a timestamp such as"),
    ({"partition_by": "day"}, 'unknown key "partition_by"'),
]


@pytest.mark.parametrize(
    ("option_set", "model", "options", "problem"),
    [("execution_options", ExecutionOptions, *case) for case in EXECUTION]
    + [("destination_table_options", DestinationTableOptions, *case) for case in TABLE],
)
def test_sql_and_python_agree(module_bq, option_set, model, options, problem):
    arguments = "PARSE_JSON(@options), NULL" if option_set == "execution_options" else "NULL, PARSE_JSON(@options)"
    message = module_bq.value(
        f"""DECLARE message STRING;
        BEGIN
          CALL {module_bq.routine("check_options")}({arguments}, NULL);
        EXCEPTION WHEN ERROR THEN
          SET message = @@error.message;
        END;
        SELECT message""",
        options=json.dumps(options),
    )
    if problem is None:
        assert message is None
        model.model_validate(options)
    else:
        assert problem in message
        with pytest.raises(ValidationError):
            model.model_validate(options)


def test_sql_fills_in_the_defaults_of_the_model(module_bq):
    typed = module_bq.value(f"SELECT {module_bq.routine('typed_options')}(NULL)")
    defaults = ExecutionOptions().model_dump()
    # Writing `rebuild` asks for more than the default does, so the two must be told apart.
    unset = {"settle_updates": None, "allow_history_loss": [], "on_transform_change": None}
    for key in ("behind", "previous_columns"):  # No run reads these from the typed options.
        del defaults["definitions"][key]
    assert typed == defaults | unset | {"definitions": defaults["definitions"] | {"hashes": None}}
