{# A chain that is too long for one call. A flow reads only what is committed, so after a failure the rest go on. #}
DECLARE bqtools_failures STRING DEFAULT '';
{% for call in calls %}

BEGIN
  {{ call | indent(2) }};
EXCEPTION WHEN ERROR THEN
  SET bqtools_failures = CONCAT(bqtools_failures, '\n', @@error.message);
END;
{% endfor %}

IF bqtools_failures != '' THEN
  RAISE USING MESSAGE = TRIM(bqtools_failures);
END IF;
