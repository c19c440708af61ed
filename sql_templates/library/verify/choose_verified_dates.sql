/*
Internal: chooses the dates to compare and the wider ranges to call, and prices them by metadata.
*/
{% import 'library/types.sql' as types %}
{% import 'library/verify/types.sql' as verify_types with context %}
{% import 'library/survey/steps.sql' as steps with context %}
CREATE OR REPLACE PROCEDURE `{{ library }}.choose_verified_dates`(
  p_flow {{ types.flow }}, p_observation {{ types.observation }}, p_plan {{ types.plan }},
  p_settings {{ verify_types.settings }}, OUT p_choice {{ verify_types.choice }}
)
OPTIONS (description = {{ description | literal }})
BEGIN
  EXECUTE IMMEDIATE CONCAT(
    'WITH partitions AS (SELECT * FROM (', `{{ library }}.partitions_sql`(p_flow.destination_id), '))',
    r"""{{ steps.common_tables(['source_days', 'calendar']) }},
known_dates AS (
{% include 'library/verify/steps/known_dates.sql' %}

),
chosen_dates AS (
{% include 'library/verify/steps/chosen_dates.sql' %}

),
priced_calls AS (
{% include 'library/verify/steps/priced_calls.sql' %}

)
{% include 'library/verify/steps/choice.sql' %}"""
  )
  INTO p_choice
  USING p_flow AS flow, p_observation AS observation, p_plan AS plan, p_settings AS settings;
END
