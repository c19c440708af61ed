"""Where the types of given columns come from."""

import pytest

TYPES_OF = "SELECT day, {} FROM {{{{ source }}}} WHERE day BETWEEN start_date AND end_date"


def types_of(*columns):
    return TYPES_OF.format(", ".join(f"{name}, TYPEOF({name}) AS {name}_type" for name in columns))


def test_values_suggest_types_and_text_stays_text(folder):
    folder.flow(types_of("zip", "quoted", "mixed", "seen", "raw", "country", "huge", "note"))
    folder.passes(r"""
        flow: f
        given:
          source:
            - {day: 2026-1-1, zip: 00100, quoted: "2026-01-01", mixed: 1, seen: 2026-01-01 01:30:00+02:00}
            - {day: 2026-01-01, zip: 20500, mixed: 1.5, seen: 2026-07-01 12:00 Europe/Helsinki, raw: !!binary /wA=}
            - {day: 2026-01-01, country: NO, huge: 12345678901234567890, note: "it's \"\\\n'); --{{ x }} é😀"}
        expect:
          - &types {zip_type: STRING, quoted_type: STRING, mixed_type: FLOAT64, seen_type: TIMESTAMP, raw_type: BYTES,
              huge_type: STRING, zip: "00100", quoted: 2026-01-01, mixed: 1, seen: 2025-12-31T23:30:00Z}
          - {<<: *types, zip: "20500", quoted: null, mixed: 1.50, seen: 2026-07-01 09:00:00, raw: !!binary /wA=}
          - {<<: *types, zip: , quoted: , mixed: , seen: , country: "NO", huge: "12345678901234567890",
              note: "it's \"\\\n'); --{{ x }} é😀"}
    """)


def test_a_test_can_state_types(folder):
    folder.flow(types_of("price", "seen", "code", "doc", "parts", "wait", "raw", "stay"))
    folder.passes("""
        flow: f
        given:
          source:
            types:
              price: NUMERIC(10, 2)
              seen: datetime
              code: STRING
              doc: JSON
              parts: ARRAY<STRUCT<id INT64, on_sale BOOL>>
              wait: INTERVAL
              raw: BYTES
              stay: RANGE<DATE>
            rows:
              - {day: 2026-01-01, price: 1.10, seen: 2026-01-01 10:00:00, code: 1.10, doc: {a: [1, true]}, raw: abc,
                 stay: &stay "[2026-01-01, UNBOUNDED)", parts: [{id: 1}], wait: "0-0 1 2:0:0"}
        expect:
          - {price_type: NUMERIC, seen_type: DATETIME, code: "1.10", doc: '{"a": [1, true]}', doc_type: JSON,
             stay: *stay,
             parts: [{id: 1, on_sale: null}], seen: 2026-01-01T10:00:00, raw: !!binary YWJj, wait: "0-0 1 2:0:0"}
    """)


def test_columns_that_no_row_gives_are_null_however_the_sql_reads_them(folder):
    folder.flow(
        """
        WITH base AS (SELECT * EXCEPT (secret) FROM {{ source }} WHERE day BETWEEN start_date AND end_date),
        renamed AS (SELECT day, id, discount AS off, device, params, tags, shipped_at, payload, status FROM base)
        SELECT
          r.day,
          IFNULL(off, 0) + 1 AS net,
          UPPER(status) AS status,
          device.web.browser,
          DATE(shipped_at, 'Europe/Helsinki') AS shipped,
          JSON_VALUE(payload, '$.a') AS a,
          (SELECT value.int_value + 1 FROM UNNEST(params) WHERE key = 'n') AS n,
          (SELECT COUNT(*) FROM r.tags AS tag WHERE tag = 'x') AS tags,
          c.segment,
          id IN (SELECT id FROM raw.blocked) AS is_blocked
        FROM renamed AS r
        LEFT JOIN raw.customers AS c USING (id)
        QUALIFY ROW_NUMBER() OVER (PARTITION BY r.day, id ORDER BY net, c.updated_at) = 1
    """,
        more="destination_table_options: {partition_expression: day}",
    )
    folder.passes("""
        - flow: f
          given: {source: [{day: 2026-01-01, id: 1}], raw.customers: [], raw.blocked: []}
          expect:
            - {net: 1, status: , browser: , shipped: , a: , n: , tags: 0, segment: , is_blocked: false}
        - flow: f
          given:
            source: [{day: 2026-01-01, id: 1, params: [{key: n}], device: {web: {}}, payload: {a: b}, tags: [x, y]}]
            raw.customers: [{id: 1, segment: new}]
            raw.blocked: [{id: 1}]
          expect: [{n: , a: b, tags: 1, segment: new, is_blocked: true}]
        - {flow: f, given: {source: [], raw.customers: [], raw.blocked: []}, expect: []}
    """)


def test_columns_are_followed_through_unions_and_recursion(folder):
    sql = """
        WITH RECURSIVE tree AS (
          SELECT id, 0 AS depth FROM raw.nodes WHERE parent IS NULL
          UNION ALL SELECT n.id, depth + 1 FROM raw.nodes AS n JOIN tree ON n.parent = tree.id
        )
        SELECT SUM(depth) AS total FROM (SELECT depth FROM tree UNION ALL SELECT extra FROM raw.more)
    """
    folder.flows("flows: {f: {kind: table, transform: f.sql, destination: marts.f}}", f=sql)
    folder.passes("{flow: f, given: {raw.nodes: [{id: 1}, {id: 2, parent: 1}], raw.more: []}, expect: [{total: 1}]}")


@pytest.mark.no_type_check
def test_a_wrong_guess_names_the_way_to_state_a_type(folder):
    folder.flow(TYPES_OF.format("UPPER(code) AS code, code + 1 AS next, TIME_ADD(opens, INTERVAL 1 HOUR) AS later"))
    result = folder.one("{flow: f, given: {source: [{day: 2026-01-01}]}, expect: [{code: null}]}")
    assert result.status == "failed"
    assert result.errors[0].startswith("f.sql failed: ")
    assert "code STRING" in result.notes[-1] and "`types`" in result.notes[-1]


CHAIN = """
    flows:
      up: {{source: live.t, transform: up.sql, destination: marts.up, {}}}
      f: {{source: marts.up, transform: f.sql, destination: marts.f}}
"""
UP = "SELECT day, price * 2 AS price, code, CAST(n AS NUMERIC) AS n FROM {{ source }} WHERE day >= start_date"
GIVEN = "given: {up: [{day: 2026-01-01, price: 1, code: 1.10, n: 1}]}"


def test_types_follow_from_a_sample_through_upstream_flows(folder):
    folder.flows(
        CHAIN.format("sample_source: {sql: sample.sql, partition_expression: day}"),
        sample="SELECT CURRENT_DATE() AS day, NUMERIC '1' AS price, 'a' AS code, 1 AS n",
        up=UP,
        f=types_of("price", "code"),
    )
    folder.passes(f"{{flow: f, {GIVEN}, expect: [{{price_type: NUMERIC, code: '1.10', code_type: STRING}}]}}")


def test_an_upstream_flow_over_an_unknown_source_still_tells_names_and_casts(folder):
    folder.flows(CHAIN.format(""), up=UP, f=types_of("price", "n"))
    folder.passes(f"{{flow: f, {GIVEN}, expect: [{{price_type: INT64, n_type: NUMERIC}}]}}")
    assert "Did you mean `code`?" in folder.refuses("{flow: f, given: {up: [{day: 2026-01-01, cod: a}]}, expect: []}")
