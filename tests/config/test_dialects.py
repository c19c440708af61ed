import pytest

FLOW = "flows: {a: {source: raw.a, transform: t.sql, destination: m.a}}"


@pytest.mark.parametrize(
    ("sql", "words"),
    [
        ("{{\n  config(\n    materialized='table'\n  )\n}}\nSELECT 1", "t.sql:2: `config` is dbt's. Move its settings"),
        ("SELECT this\nFROM {{ source('shop', 'this') }}", "t.sql:2: `source` is dbt's. Write {{ source }}"),
        ("SELECT 1\n{% if is_incremental() %}WHERE a{% endif %}", "t.sql:2: `is_incremental` is dbt's"),
        ("SELECT 1 FROM {{ this }}", "`this` is dbt's. Write {{ destination }}"),
        ("SELECT {{ var('rate', 1) }}", "`var` is dbt's. Set it under `variables`"),
        ("SELECT '{{ env_var('HOME') }}'", "`env_var` is dbt's"),
        ("SELECT {% if target.name == 'dev' %}1{% endif %}", "`target.name` is dbt's"),
        ("SELECT {{ dbt_utils.star(ref('a')) }}", "`dbt_utils.star` is dbt's"),
        ("SELECT 1 FROM {{ ref('package', 'a') }}", "`ref` is dbt's"),
        ("{% do [].append(1) %}SELECT 1", "`do` is dbt's. Use {% set %}"),
        ("SELECT {{ 1 | as_number }}", "`as_number` is dbt's"),
        ("{% snapshot a %}SELECT 1{% endsnapshot %}", "t.sql:1: `snapshot` is dbt's"),
        ("{% import 'mine.sql' as mine %}SELECT {{ mine.last() }}", "mine.sql:2: `this` is dbt's"),
        ('config {\n  type: "table"\n}\nSELECT 1', "t.sql:1: `config {` is Dataform's"),
        ('SELECT 1\nFROM ${ref("a")}', "t.sql:2: `${ref` is Dataform's. Write {{ ref('flow') }}"),
        ("SELECT 1 ${when(incremental(), `WHERE a`)}", "`${when` is Dataform's"),
        ("SELECT '${dataform.projectConfig.vars.a}'", "is Dataform's. Set it under `variables`"),
        ("-- Orders\nMODEL (\n  name a\n);\nSELECT 1", "t.sql:2: `MODEL (` is SQLMesh's"),
        ("SELECT 1 -- @start_date\nWHERE day >= @start_date", "t.sql:2: `@start_date` is SQLMesh's. Write start_date"),
        ("SELECT @EACH([1], x -> x)", "`@EACH` is SQLMesh's"),
    ],
)
def test_another_tools_templating_is_told_what_to_write(refusal, sql, words):
    message = refusal(FLOW, t=sql, mine="{% macro last() %}\n{{ this }}{% endmacro %}")
    assert words in message
    assert message.endswith('See "From dbt, Dataform or SQLMesh" (docs/from-dbt.md).')


def test_the_same_words_are_fine_as_text_columns_and_variables(load, refusal):
    sql = "SELECT '${ref(a)} @end_date', @@time_zone, {{ config }}, model (1) -- config { @start_date\nFROM this"
    assert "7, model" in load(f"variables: {{config: 7}}\n{FLOW}", t=sql).flows[0].transform.sql
    assert "`rate` is not among the variables" in refusal(FLOW, t="SELECT this, {{ rate }}")
    assert "there is no macro `rate`: import it" in refusal(FLOW, t="SELECT {{ rate(1) }}")
