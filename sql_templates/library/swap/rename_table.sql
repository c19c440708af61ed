/*
Internal: renames a table within its dataset.
*/
{% import 'library/ids.sql' as ids %}
CREATE OR REPLACE PROCEDURE `{{ library }}.rename_table`(p_from_id STRING, p_to_id STRING)
OPTIONS (description = {{ description | literal }})
BEGIN
  EXECUTE IMMEDIATE FORMAT('ALTER TABLE `%s` RENAME TO `%s`', p_from_id, {{ ids.name('p_to_id') }});
END
