import pytest

from bqtools.sql import ResourceId

VALID = {
    "acme-data.ga.events": ("acme-data", "ga", "events"),
    " `acme-data.ga.events_*` ": ("acme-data", "ga", "events_"),
    "`acme-data`.`ga`.`events`": ("acme-data", "ga", "events"),
    "acme-data:ga.events": ("acme-data", "ga", "events"),
    "example.com:acme-data.ga.events": ("example.com:acme-data", "ga", "events"),
    "example.com:acme-data:ga.events": ("example.com:acme-data", "ga", "events"),
    "acme-data.ga.Übersicht 2-b": ("acme-data", "ga", "Übersicht 2-b"),
}
INVALID = [
    "",
    "ga.events",
    "a.b.c.d",
    "acme.g-a.t",
    "acme.ga.t`x",
    "acme.ga.t;x",
    "acme.ga.t\\",
    "acme.ga.t*",
    "a.b.t\nx",
]


def parsed(bq, ids):
    rows = bq.query(f"SELECT `{bq.library}.parse_resource_id`(id) AS p FROM UNNEST(@ids) AS id", ids=list(ids))
    return {row["p"]["resource_id_input"]: row["p"] for row in rows}


def test_ids_split_into_their_parts_as_in_python(module_bq):
    found = parsed(module_bq, VALID)
    for text, (project, dataset, name) in VALID.items():
        assert found[text] == {
            "resource_id_input": text,
            "is_valid": True,
            "project_id": project,
            "dataset_name": dataset,
            "resource_name": name,
            "dataset_id": f"{project}.{dataset}",
            "resource_id": f"{project}.{dataset}.{name}",
        }
        assert ResourceId.parse(text) == ResourceId(project, dataset, name)


def test_malformed_ids_are_invalid_as_in_python(module_bq):
    found = parsed(module_bq, INVALID)
    for text in INVALID:
        assert (found[text]["is_valid"], found[text]["resource_id"]) == (False, None)
        with pytest.raises(ValueError, match="is not an id"):
            ResourceId.parse(text)
    assert module_bq.value(f"SELECT `{module_bq.library}.parse_resource_id`(NULL).is_valid") is False
