/*
Internal: raises unless two dates form a range.
*/
CREATE OR REPLACE PROCEDURE `{{ library }}.check_date_range`(p_start DATE, p_end DATE)
OPTIONS (description = {{ description | literal }})
BEGIN
  IF NOT IFNULL(p_start <= p_end, FALSE) THEN
    RAISE USING MESSAGE = FORMAT(
      'start_date is %t and end_date is %t. Give two dates, the earlier one first.', p_start, p_end
    );
  END IF;
END
