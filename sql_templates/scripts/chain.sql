{# A flow that fails has still committed its good dates, and a flow reads only what is committed: so the rest go on. #}
DECLARE bqtools_failures STRING DEFAULT '';
{% for flow, statement in statements %}

BEGIN
  {{ statement }};
EXCEPTION WHEN ERROR THEN
  SET bqtools_failures = CONCAT(bqtools_failures, {{ ("\n" ~ flow ~ ": ") | literal }}, @@error.message);
END;
{% endfor %}

IF bqtools_failures != '' THEN
  RAISE USING MESSAGE = CONCAT('bqtools: flows failed', bqtools_failures);
END IF;
