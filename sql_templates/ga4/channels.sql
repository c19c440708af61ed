{# The category of a source. `lists` maps each category to its entries, and the first category that matches wins.
   An entry with a dot is a host, subdomains included. One without is a brand: the bare name, or the brand's own
   site in any country (google, www.google.co.uk), but not its other services (mail.google.com). #}
{% macro source_category(source, lists, otherwise="NULL") -%}
CASE
{% for category, entries in lists.items() %}
  {% set brands, hosts = [], [] %}
  {% for entry in entries %}
    {% set _ = (hosts if "." in entry else brands).append("\\Q" ~ entry ~ "\\E") %}
  {% endfor %}
  {% if brands %}
  {% set pattern = "(?i)^((www|m|l|lm|mobile)[.])?(" ~ brands | join("|") ~ ")([.]com?)?([.][a-z]{2,3})?$" %}
  WHEN REGEXP_CONTAINS(TRIM({{ source }}), {{ pattern | literal }}) THEN {{ category | literal }}
  {% endif %}
  {% if hosts %}
  {% set pattern = "(?i)(^|[.])(" ~ hosts | join("|") ~ ")$" %}
  WHEN REGEXP_CONTAINS(TRIM({{ source }}), {{ pattern | literal }}) THEN {{ category | literal }}
  {% endif %}
{% endfor %}
  ELSE {{ otherwise }}
END
{%- endmacro %}

{# The channel of a source, medium and campaign. `custom` lists rules that go first, each with a name, patterns by
   field and a condition; `sources` extends the library's source list. #}
{% macro channel_group(library, source, medium, campaign, custom=[], sources={}) -%}
{% set fields = {"source": source, "medium": medium, "campaign": campaign} %}
{% set category = "`" ~ library ~ ".ga4_source_category`(" ~ source ~ ")" %}
{% if custom %}
CASE
{% for rule in custom %}
  WHEN TRUE
    {% for field, pattern in rule.patterns().items() %}
    AND REGEXP_CONTAINS({{ fields[field] }}, {{ pattern | literal }})
    {% endfor %}
    THEN {{ rule.name | literal }}
{% endfor %}
  ELSE
{% endif %}
`{{ library }}.ga4_channel_rules`(
{% for value in fields.values() %}
  LOWER(TRIM(IFNULL({{ value }}, ''))),
{% endfor %}
  {{ (source_category(source, sources, category) if sources else category) | indent(2) }}
)
{%- if custom %}

END
{%- endif %}
{%- endmacro %}
