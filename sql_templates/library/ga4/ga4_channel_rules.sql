/*
Internal: the default channel rules, for a source whose category is known. The first rule that matches wins.

- `source`, `medium`, `campaign`: in lower case, and empty where they are not set
- `category`: `search`, `social`, `video`, `shopping` or NULL
*/
{% set paid = "REGEXP_CONTAINS(medium, r'cp|^(ppc|retargeting)$|^paid')" %}
{% set shopping = "(category = 'shopping' OR REGEXP_CONTAINS(campaign, r'(^|[^a-df-z])shop|shopping'))" %}
{% set email = "('email', 'e-mail', 'e_mail', 'e mail')" %}
CREATE OR REPLACE FUNCTION `{{ library }}.ga4_channel_rules`(
  source STRING, medium STRING, campaign STRING, category STRING
)
RETURNS STRING
AS (
  CASE
    WHEN source IN ('(direct)', '(not set)', '') AND medium IN ('(none)', '(not set)', '') THEN 'Direct'
    WHEN campaign LIKE '%cross-network%' THEN 'Cross-network'
    WHEN {{ paid }} AND {{ shopping }} THEN 'Paid Shopping'
    WHEN {{ paid }} AND category = 'search' THEN 'Paid Search'
    WHEN {{ paid }} AND category = 'social' THEN 'Paid Social'
    WHEN {{ paid }} AND category = 'video' THEN 'Paid Video'
    WHEN medium IN ('display', 'banner', 'expandable', 'interstitial', 'cpm') THEN 'Display'
    WHEN {{ paid }} THEN 'Paid Other'
    WHEN {{ shopping }} THEN 'Organic Shopping'
    WHEN category = 'social' OR REGEXP_CONTAINS(medium, r'^(sm|social([- ](network|media))?)$') THEN 'Organic Social'
    WHEN category = 'video' OR medium LIKE '%video%' THEN 'Organic Video'
    WHEN category = 'search' OR medium = 'organic' THEN 'Organic Search'
    WHEN medium = 'ai-assistant' THEN 'AI Assistant'
    WHEN medium IN ('referral', 'app', 'link') THEN 'Referral'
    WHEN source IN {{ email }} OR medium IN {{ email }} THEN 'Email'
    WHEN medium = 'affiliate' THEN 'Affiliates'
    WHEN medium = 'audio' THEN 'Audio'
    WHEN source = 'sms' OR medium = 'sms' THEN 'SMS'
    WHEN source = 'firebase' OR REGEXP_CONTAINS(medium, r'push$|mobile|notification') THEN 'Mobile Push Notifications'
    ELSE 'Unassigned'
  END
)
OPTIONS (description = {{ description | literal }})
