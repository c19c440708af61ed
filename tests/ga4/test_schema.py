import json

from bqtools.ga4.schema import EXPORT


def test_our_schema_is_the_export_s(shared):
    def shape(fields):
        legacy = {"INTEGER": "INT64", "FLOAT": "FLOAT64", "BOOLEAN": "BOOL", "RECORD": "STRUCT"}
        return [
            (f["name"], legacy.get(f["type"], f["type"]), f.get("mode") == "REPEATED", shape(f.get("fields", [])))
            for f in fields
        ]

    real = json.loads((shared / "ga4" / "schema-2026.json").read_text())
    assert shape([field.to_api_repr() for field in EXPORT]) == shape(real)
