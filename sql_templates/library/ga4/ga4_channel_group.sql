/*
The default channel group of a source, medium and campaign, such as `Paid Search`; `Unassigned` if no rule matches.

Case is ignored. Without a source and a medium the channel is `Direct`.

- `source`: such as `google`
- `medium`: such as `cpc`
- `campaign`: the campaign's name, or NULL
*/
{% from "ga4/channels.sql" import channel_group %}
CREATE OR REPLACE FUNCTION `{{ library }}.ga4_channel_group`(source STRING, medium STRING, campaign STRING)
RETURNS STRING
AS (
  {{ channel_group(library, "source", "medium", "campaign") | indent(2) }}
)
OPTIONS (description = {{ description | literal }})
