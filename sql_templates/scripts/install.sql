{#
The checks are those of a deploy, in deploy/library.py and deploy/plain_names.py. They read the last line of each
routine's description, whose wording library/ownership.py fixes for good. `earlier` are the routines of the part before.
#}
{% set number, count = number | default(1), count | default(1) %}
{% if count > 1 %}
-- Part {{ number }} of {{ count }}. Run the parts in order.
{% endif %}
-- Installs bqtools {{ version }} in {{ library }}. Run all of it as one query. It is safe to run again, also after it
-- has stopped halfway, and over an older release: a flow keeps its old routines until run_flow is replaced, at the end.
SET @@location = {{ location | literal }};

CREATE SCHEMA IF NOT EXISTS {{ library | identifier }} OPTIONS (location = {{ location | literal }});

BEGIN
  DECLARE bqtools_has_library BOOL;
  DECLARE bqtools_stored_format INT64;
  DECLARE bqtools_taken, bqtools_frozen ARRAY<STRING>;

  SET (bqtools_has_library, bqtools_stored_format, bqtools_taken, bqtools_frozen) = (
    SELECT AS STRUCT
      COUNTIF(is_signed) > 0 AS has_library,
      MAX(IF(is_replaced, stored_format, NULL)) AS stored_format,
      ARRAY_AGG(IF(is_replaced, routine_name, NULL) IGNORE NULLS ORDER BY routine_name) AS taken,
      ARRAY_AGG(IF(is_signed AND stored_format IS NULL, routine_name, NULL) IGNORE NULLS) AS frozen
    FROM (
      SELECT
        live.routine_name,
        live.routine_name IN UNNEST({{ plain_names | literal }}) AS is_replaced,
        REGEXP_CONTAINS(about.option_value, r'bqtools library \d') AS is_signed,
        CAST(REGEXP_EXTRACT(about.option_value, r'Stored format (\d+); bqtools library') AS INT64) AS stored_format
      FROM {{ library | identifier }}.INFORMATION_SCHEMA.ROUTINES AS live
      LEFT JOIN {{ library | identifier }}.INFORMATION_SCHEMA.ROUTINE_OPTIONS AS about
        ON live.routine_name = about.specific_name AND about.option_name = 'description'
    )
  );
  IF bqtools_stored_format > {{ stored_format }} THEN
    RAISE USING MESSAGE = FORMAT(
      'The library in %s stores format %d, but bqtools %s reads up to format {{ stored_format }}: install a newer one.',
      {{ library | literal }}, bqtools_stored_format, {{ version | literal }}
    );
  ELSEIF NOT bqtools_has_library AND ARRAY_LENGTH(bqtools_taken) > 0 THEN
    RAISE USING MESSAGE = FORMAT(
      '%s holds routines that bqtools did not make and would replace (%s): remove them, or use a --dataset-prefix.',
      {{ library | literal }}, ARRAY_TO_STRING(bqtools_taken, ', ')
    );
  END IF;
{% if number > 1 %}
  IF (
    SELECT COUNT(*) FROM {{ library | identifier }}.INFORMATION_SCHEMA.ROUTINES
    WHERE routine_name IN UNNEST({{ earlier | literal }})
  ) < {{ earlier | length }} THEN
    RAISE USING MESSAGE = 'Run part {{ number - 1 }} first, to its end.';
  END IF;
{% endif %}
{% for routine in routines %}

{% if routine.id.name in public_functions %}
-- Transforms of bqtools 0.1 call this by its plain name, so the one of 0.1 stays.
IF {{ routine.id.name | literal }} NOT IN UNNEST(IFNULL(bqtools_frozen, [])) THEN
{{ routine.ddl.removesuffix(';') }};
END IF;
{% else %}
{{ routine.ddl.removesuffix(';') }};
{% endif %}
{% endfor %}

{% if number < count %}
  SELECT 'Now run part {{ number + 1 }}.' AS result;
{% else %}
  SELECT {{ "bqtools %s is installed in %s." | format(version, library) | literal }} AS result;
{% endif %}
END;
