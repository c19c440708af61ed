/*
Internal: raises if converting the rows that a successor takes over would lose or alter a value.
*/
{% import 'library/tables/types.sql' as table_types %}
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.refuse_loss_of_values`(
  p_table_id STRING, p_history {{ table_types.history }}, p_fields {{ table_types.fields }},
  p_changes {{ types.changes }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  DECLARE v_found {{ table_types.found }};

  CALL `{{ library }}.find_rows`(
    p_table_id, p_history.date_column, p_history.date_type, p_history.condition,
    `{{ library }}.loss_probes`(p_fields, p_changes), v_found
  );
  IF ARRAY_LENGTH(v_found.names) > 0 THEN
    RAISE USING MESSAGE = CONCAT(
      'Changing ', ARRAY_TO_STRING(v_found.names, ' and '), ' would lose or alter values of ', p_table_id,
      ' that this run does not build again (', `{{ library }}.found_dates_text`(v_found), '). Keep the type, give the',
      ' new type a new name, or set allow_history_loss.'
    );
  END IF;
END
