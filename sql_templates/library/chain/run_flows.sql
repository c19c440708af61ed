/*
Runs several flows in order, and skips those that one look at metadata proves idle. A flow that fails holds no other
back: the call raises at the end, with each error under its flow's name. A deploy schedules it for a chain of flows.

- `flows`: up to 200 JSON objects, upstream first. Each has a `transform` and a `destination`, and may have
  `execution_options`, `destination_table_options`, a `name` for messages, and `exports`, a list of objects with `url`
  and `format`. Its `kind` is `incremental`, the default, which needs a `source`, or `table`, or `view`.

Each flow, skipped or not, gets its row in the run log. The call itself returns nothing.
*/
{% import 'library/ids.sql' as ids %}
{% import 'library/chain/types.sql' as chain %}
CREATE OR REPLACE PROCEDURE `{{ library }}.run_flows`(flows ARRAY<JSON>)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_calls {{ chain.calls }} DEFAULT `{{ library }}.typed_calls`(flows);
  DECLARE v_watches_id STRING DEFAULT {{ ids.watches('v_calls[OFFSET(0)].destination_id') }};
  DECLARE v_looks {{ chain.looks }};
  DECLARE v_skipped ARRAY<INT64>;
  DECLARE v_position INT64 DEFAULT 0;
  DECLARE v_failures STRING DEFAULT '';

  BEGIN
    CALL `{{ library }}.skip_idle_flows`(v_calls, v_watches_id, v_looks, v_skipped);
  EXCEPTION WHEN ERROR THEN
    -- There are no watches yet, or something that they name is gone. Each flow will say what is wrong with it.
    SET v_skipped = [];
  END;

  WHILE v_position < ARRAY_LENGTH(v_calls) DO
    IF v_position NOT IN UNNEST(v_skipped) THEN
      CALL `{{ library }}.run_listed_flow`(
        v_calls[OFFSET(v_position)], v_looks[SAFE_OFFSET(v_position)], v_watches_id, v_failures
      );
    END IF;
    SET v_position = v_position + 1;
  END WHILE;

  IF v_failures != '' THEN
    RAISE USING MESSAGE = CONCAT('bqtools: flows failed', v_failures);
  END IF;
END
