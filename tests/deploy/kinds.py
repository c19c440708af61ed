"""Flows of each kind for a `space`, and a source for them."""

SOURCE = """CREATE TABLE `~.src` PARTITION BY day AS
    SELECT DATE(2026, 1, n) AS day, n, 'a' AS label FROM UNNEST([1, 2, 3]) AS n"""
DAILY = "SELECT day, SUM(n) AS n FROM {{ source }} WHERE day BETWEEN start_date AND end_date GROUP BY day"


def view(name, **keys):
    return {"kind": "view", "source": None, "transform": f"{name}.sql", **keys}


def dated(name, source, **keys):
    return {"source": source, "transform": f"{name}.sql", **keys}


def changed(plan):
    return [(each.action, each.kind, each.name.rpartition(".")[2]) for each in plan.changes if each.flow]


def columns(space, name):
    return {column.name: column.description for column in space.client.get_table(f"{space.dataset}.{name}").schema}
