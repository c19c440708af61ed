{# Where a session came from. #}
{% import "ga4/macros.sql" as ga4 %}

{# Each ad click id, with the source and medium that it stands for. The first one found wins: ads that Microsoft
   imported from Google can carry both ids. #}
{% set CLICKS = [
  ("msclkid", "bing", "cpc"),
  ("gclid", "google", "cpc"),
  ("gbraid", "google", "cpc"),
  ("wbraid", "google", "cpc"),
  ("dclid", "dbm", "cpm"),
] %}
{% set UNSET = "('', '(not set)', '(none)', '(direct)')" %}
{% set PLACEHOLDERS = "('', '(not set)', '(none)', '(direct)', '(organic)', '(referral)', '(cpc)')" %}

{% macro known(text, unset=UNSET) -%}
IF(LOWER({{ text }}) IN {{ unset }}, NULL, {{ text }})
{%- endmacro %}

{# What an event says about its origin, as recorded by GA4 and as written in its URL. NULL if it says nothing. #}
{% macro touch(events, collected, page) -%}
{% set source = known(events.column(collected ~ ".manual_source")) %}
{% set medium = known(events.column(collected ~ ".manual_medium")) %}
{% set gclid = events.column(collected ~ ".gclid") %}
{% set dclid = events.column(collected ~ ".dclid") %}
{% set query = events.column(page ~ ".query") %}
IF(
  COALESCE({{ source }}, {{ medium }}, NULLIF({{ gclid }}, ''), NULLIF({{ dclid }}, '')) IS NOT NULL
  OR REGEXP_CONTAINS({{ query }}, r'[?&](utm_source|utm_medium|{{ CLICKS | map("first") | join("|") }})=[^&]'),
  STRUCT(
    {{ source }} AS source,
    {{ medium }} AS medium,
    {{ events.column(collected ~ ".manual_campaign_name") }} AS campaign,
    {{ gclid }} != '' AS has_gclid,
    {{ dclid }} != '' AS has_dclid,
    {{ query }} AS query
  ),
  NULL
)
{%- endmacro %}

{# CTEs that end in `with_traffic`: the rows of `days`, which have an `opening_touch` and a `first_touch`, plus
   `traffic`, the source, medium and campaign. It is NULL for direct traffic. #}
{% macro steps(days) -%}
touched AS (
  SELECT *, COALESCE(opening_touch, first_touch) AS touch FROM {{ days }}
),

tagged AS (
  SELECT
    *,
    {% for field in ["source", "medium", "campaign"] %}
    NULLIF({{ ga4.url_param("touch.query", "utm_" ~ field) }}, '') AS utm_{{ field }},
    {% endfor %}
    CASE
      {% for id, source, medium in CLICKS %}
      WHEN REGEXP_CONTAINS(touch.query, r'[?&]{{ id }}=[^&]'){{ " OR touch.has_" ~ id if id in ["gclid", "dclid"] }}
        THEN STRUCT('{{ source }}' AS source, '{{ medium }}' AS medium)
      {% endfor %}
    END AS click,
    {{ known("touch.campaign", PLACEHOLDERS) }} AS campaign_name
  FROM touched
),

weighed AS (
  SELECT
    *,
    -- What GA4 recorded is no manual tag: nothing, a guess from the referrer, or the ad network's bare name.
    IFNULL(
      (touch.source IS NULL AND touch.medium IS NULL)
      OR (LOWER(touch.medium) IN ('organic', 'referral') AND campaign_name IS NULL)
      OR (LOWER(touch.source) = click.source AND IFNULL(LOWER(touch.medium), 'organic') = 'organic'),
      FALSE
    ) AS is_guess,
    STRUCT(
      utm_source AS source,
      COALESCE(
        utm_medium,
        IF(LOWER(utm_source) = click.source, click.medium, NULL),
        IF(utm_source = touch.source, touch.medium, NULL)
      ) AS medium
    ) AS utm
  FROM tagged
),

chosen AS (
  SELECT
    *,
    CASE
      WHEN is_guess AND COALESCE({{ known("utm.source") }}, {{ known("utm.medium") }}) IS NOT NULL THEN utm
      WHEN is_guess AND click IS NOT NULL THEN click
      WHEN COALESCE(touch.source, touch.medium) IS NOT NULL THEN STRUCT(touch.source AS source, touch.medium AS medium)
    END AS origin
  FROM weighed
),

with_traffic AS (
  SELECT
    *,
    IF(origin IS NULL, NULL, STRUCT(
      IFNULL(origin.source, '(not set)') AS source,
      IFNULL(origin.medium, '(not set)') AS medium,
      COALESCE(
        campaign_name,
        {{ known("utm_campaign", PLACEHOLDERS) }},
        IF(
          first_touch.source = origin.source AND first_touch.medium = origin.medium,
          {{ known("first_touch.campaign", PLACEHOLDERS) }},
          NULL
        ),
        IF(LOWER(origin.medium) IN ('organic', 'referral', 'cpc'), CONCAT('(', LOWER(origin.medium), ')'), '(not set)')
      ) AS campaign
    )) AS traffic
  FROM chosen
)
{%- endmacro %}
