/*
Internal: the bytes of a table's inputs that lie before the `days` that it reads of them.
*/
{% import 'library/types.sql' as types %}
CREATE OR REPLACE PROCEDURE `{{ library }}.count_unread_bytes`(p_flow {{ types.flow }}, OUT p_bytes INT64)
OPTIONS (description = {{ description | literal }})
BEGIN
  EXECUTE IMMEDIATE FORMAT(
    """SELECT IFNULL(SUM(d.size_bytes), 0)
    FROM (%s) AS d
    INNER JOIN (SELECT listed.* FROM UNNEST(`{{ library }}.input_tables`(@flow)) AS listed) AS i ON d.id = i.id
    WHERE DATE_DIFF(CURRENT_DATE(@flow.options.time_zone), d.input_date, DAY) >= i.days + d.days""",
    `{{ library }}.input_dates_sql`(
      ARRAY(SELECT i.id FROM UNNEST(`{{ library }}.input_tables`(p_flow)) AS i WHERE i.days IS NOT NULL)
    )
  )
  INTO p_bytes
  USING p_flow AS flow;
END
