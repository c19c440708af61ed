/*
Internal: brings one of bqtools' tables to today's format. It only adds, so a run of an older library can still finish.
*/
CREATE OR REPLACE PROCEDURE `{{ library }}.extend_own_table`(p_table_id STRING, p_additions STRING, p_options STRING)
OPTIONS (description = {{ description | literal }})
BEGIN
  EXECUTE IMMEDIATE FORMAT('ALTER TABLE `%s` %s', p_table_id, p_additions);
  EXECUTE IMMEDIATE FORMAT('ALTER TABLE `%s` SET %s', p_table_id, p_options);
END
