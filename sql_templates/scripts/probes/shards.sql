{# How many dates the library finds under a prefix. #}
DECLARE v_dates ARRAY<DATE>;

CALL `{{ library }}.get_date_shards`({{ prefix.dataset_id | literal }}, {{ prefix.name | literal }}, v_dates);
SELECT ARRAY_LENGTH(v_dates) AS dates;
