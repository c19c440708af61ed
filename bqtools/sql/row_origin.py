"""Follow an expression down through the SELECTs of a query, as far as a filter on it would keep the same rows."""

from sqlglot import exp

PSEUDO_COLUMNS = {"_TABLE_SUFFIX", "_PARTITIONDATE", "_PARTITIONTIME"}


def below(select: exp.Select) -> exp.Select | None:
    """The one SELECT that this one reads, if nothing else reads it."""
    relations = _relations(select)
    if len(relations) != 1 or relations[0].args.get("pivots") or relations[0].args.get("sample"):
        return None
    [relation] = relations
    query = relation.unnest() if isinstance(relation, exp.Subquery) else None
    if isinstance(relation, exp.Table) and not relation.db:
        root, name = select.root(), relation.name.lower()
        named = [cte for cte in root.find_all(exp.CTE) if cte.alias.lower() == name]
        readers = [table for table in root.find_all(exp.Table) if not table.db and table.name.lower() == name]
        query = named[0].this if len(named) == len(readers) == 1 else None
    return query if isinstance(query, exp.Select) else None


def over_input(node: exp.Expr, select: exp.Select, *, is_having: bool = False) -> exp.Expr | None:
    """An expression over a SELECT's result, as one over its input. None if filtering on the two could differ."""
    if select.args.get("limit") or select.args.get("kind"):
        return None
    moved = exp.Paren(this=node.copy())
    for column in list(moved.find_all(exp.Column)):
        value = _output(select, column, is_having)
        if value is None or not _keeps_rows_apart(value, select):
            return None
        column.replace(exp.Paren(this=value.copy()) if isinstance(value, exp.Binary | exp.Unary) else value.copy())
    return None if moved.find(exp.AggFunc, exp.Window, exp.Select, exp.Rand) else moved.unnest()


def table_of(node: exp.Expr, select: exp.Select) -> exp.Table | None:
    """The stored table from one row of which all of an expression's columns come, if that is certain."""
    relations = _relations(select)
    tables = [each for each in relations if isinstance(each, exp.Table) and each.db and not each.args.get("pivots")]
    columns = list(node.find_all(exp.Column))
    if not columns or not tables:
        return None
    if relations[0] is tables[0] and all(map(_is_own_array, relations[1:])) and not _sees_outer_rows(select):
        return tables[0]
    owners = [_owner(column, tables) for column in columns]
    return owners[0] if all(owner is owners[0] for owner in owners) else None


def is_same(one: exp.Expr, other: exp.Expr) -> bool:
    """Whether two expressions over one table are the same, but for case and the table's alias."""

    def plain(node: exp.Expr) -> str:
        bare = node.unnest().transform(lambda each: exp.column(each.name) if isinstance(each, exp.Column) else each)
        return bare.sql("bigquery", comments=False).lower()

    return plain(one) == plain(other)


def _relations(select: exp.Select) -> list[exp.Expr]:
    return [child.this for child in select.iter_expressions() if isinstance(child, exp.From | exp.Join)]


def _sees_outer_rows(node: exp.Expr) -> bool:
    """Whether it stands in an expression, where a column may be one of an enclosing query."""
    if node.parent is None:
        return False
    is_relation = isinstance(node.parent, exp.Query | exp.From | exp.Join | exp.With | exp.CTE)
    is_selected = node.arg_key == "expressions" and isinstance(node.parent, exp.Select)
    return not is_relation or is_selected or node.arg_key == "on" or _sees_outer_rows(node.parent)


def _is_own_array(relation: exp.Expr) -> bool:
    return isinstance(relation, exp.Unnest) and all(isinstance(each, exp.Column) for each in relation.expressions)


def _owner(column: exp.Column, tables: list[exp.Table]) -> exp.Table | None:
    if len(column.parts) > 1:
        owners = [table for table in tables if table.alias_or_name.lower() == column.parts[0].name.lower()]
    else:
        owners = [table for table in tables if table.name.endswith("*") and column.name.upper() == "_TABLE_SUFFIX"]
    return owners[0] if len(owners) == 1 else None


def _output(select: exp.Select, column: exp.Column, is_having: bool) -> exp.Expr | None:
    """What a SELECT gives under a column's name."""
    if column.table and (is_having or len(column.parts) > 2 or column.table.lower() not in _names_of(select)):
        return column if is_having else None
    name = column.name.lower()
    stars = [each if isinstance(each, exp.Star) else each.this for each in select.expressions if each.is_star]
    replaced = [each for star in stars if isinstance(star, exp.Star) for each in star.args.get("replace") or ()]
    for each in (*select.expressions, *replaced):
        if each.alias_or_name.lower() == name:
            return each.unalias()  # type: ignore[no-any-return]
    whole_rows = [each for each in select.expressions if each.is_star]
    if is_having or (len(whole_rows) == 1 and isinstance(whole_rows[0], exp.Star)):
        return exp.Column(this=column.this.copy())
    if len(whole_rows) == 1 and isinstance(whole_rows[0], exp.Column) and not whole_rows[0].db:
        return exp.Column(this=column.this.copy(), table=whole_rows[0].args["table"].copy())
    return None


def _names_of(select: exp.Select) -> set[str]:
    """The names by which its reader may qualify its columns."""
    name = select.parent.alias.lower() if select.parent else ""
    readers = (table for table in select.root().find_all(exp.Table) if not table.db and table.name.lower() == name)
    return {name, *(table.alias.lower() for table in readers)}


def _keeps_rows_apart(value: exp.Expr, select: exp.Select) -> bool:
    """Whether no result row of a SELECT depends on input rows that have another value."""
    group = select.args.get("group")
    if value.find(exp.AggFunc, exp.Window) or (group and group.find(exp.Rollup, exp.Cube, exp.GroupingSets)):
        return False
    # An expression beside an aggregate is made of what is grouped by, or BigQuery would refuse it.
    windows = (each for each in select.find_all(exp.Window) if each.parent_select is select)
    return all(any(key == value for key in window.args.get("partition_by") or ()) for window in windows)
