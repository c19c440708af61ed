"""The tables, routines and variables that a statement can see, in ZetaSQL's terms."""

from functools import cache

from zetasql.wasi._pb2.zetasql.proto.function_pb2 import FunctionProto, TableValuedFunctionProto
from zetasql.wasi._pb2.zetasql.proto.options_pb2 import AnalyzerOptionsProto
from zetasql.wasi._pb2.zetasql.proto.simple_catalog_pb2 import SimpleCatalogProto
from zetasql.wasi._pb2.zetasql.public.function_pb2 import ARG_TYPE_FIXED, ARG_TYPE_RELATION

from tests.support.zetasql.dialect import SYSTEM_VARIABLES, language
from tests.support.zetasql.service import call, messages

PSEUDO_COLUMNS = {"_TABLE_SUFFIX": "STRING", "_PARTITIONTIME": "TIMESTAMP", "_PARTITIONDATE": "DATE"}

_ANY = [{"kind": "ARG_TYPE_ANY_1"}, {"kind": "ARG_TYPE_ANY_2"}]
# BigQuery has these, and ZetaSQL does not. They can be type-checked but not evaluated.
_DECLARED = [
    *(
        FunctionProto(
            name_path=[name],
            group="BigQuery",
            mode="AGGREGATE",
            signature=[{"argument": _ANY, "return_type": _ANY[0]}],
            options={"supports_over_clause": True, "window_ordering_support": "ORDER_OPTIONAL"},
        )
        for name in ("min_by", "max_by")
    ),
    FunctionProto(
        name_path=["contains_substr"],
        group="BigQuery",
        mode="SCALAR",
        signature=[{"argument": _ANY, "return_type": {"kind": "ARG_TYPE_FIXED", "type": {"type_kind": "TYPE_BOOL"}}}],
    ),
]


def _bare() -> SimpleCatalogProto:
    return SimpleCatalogProto(builtin_function_options={"language_options": language()}, custom_function=_DECLARED)


@cache
def _registered_bare() -> int:
    """Building a catalog takes five times as long as a small analysis, so the commonest one is kept."""
    request = messages.RegisterCatalogRequest(simple_catalog=_bare())
    return call("RegisterCatalog", request, messages.RegisterResponse).registered_id


@cache
def type_of(text: str):
    """The TypeProto of a type as GoogleSQL writes it."""
    request = messages.AnalyzeRequest(
        sql_statement=f"SELECT CAST(NULL AS {text})",
        options={"language_options": language()},
        registered_catalog_id=_registered_bare(),
    )
    return call("Analyze", request).resolved_statement.resolved_query_stmt_node.output_column_list[0].column.type


@cache
def analyzer_options() -> AnalyzerOptionsProto:
    return AnalyzerOptionsProto(
        language_options=language(),
        default_timezone="UTC",
        error_message_mode="ERROR_MESSAGE_MULTI_LINE_WITH_CARET",
        parse_location_record_type="PARSE_LOCATION_RECORD_FULL_NODE_SCOPE",
        system_variables=[
            {"name_path": name.split("."), "type": type_of(kind)}
            for kind, names in SYSTEM_VARIABLES.items()
            for name in names.split()
        ],
        ddl_pseudo_columns=[
            {"name": "_PARTITIONTIME", "type": type_of("TIMESTAMP")},
            {"name": "_PARTITIONDATE", "type": type_of("DATE")},
        ],
    )


class Catalog:
    """Names are paths: `a.b`.c is ("a.b", "c")."""

    def __init__(self):
        self.proto = _bare()

    def _parent(self, path):
        catalog = self.proto
        for name in path[:-1]:
            found = [child for child in catalog.catalog if child.name.lower() == name.lower()]
            catalog = found[0] if found else catalog.catalog.add(name=name)
        return catalog

    def add_table(self, path, columns: dict[str, str]):
        table = self._parent(path).table.add(name=path[-1])
        for name, kind in columns.items():
            table.column.add(
                name=name, type=type_of(kind), is_pseudo_column=name in PSEUDO_COLUMNS, is_writable_column=True
            )

    def add_variable(self, name: str, kind: str):
        self.proto.constant.add(name_path=[name], type=type_of(kind), value={})

    def add_routine(self, path, routine):
        parent = self._parent(path)
        added = (parent.custom_function if isinstance(routine, FunctionProto) else parent.custom_tvf).add()
        added.CopyFrom(routine)
        added.name_path[:] = path[-1:]

    def analyze(self, sql: str, parameters=(), result_type: str | None = None):
        """The resolved statement. `parameters` holds (name, type) pairs, with no name for positional ones."""
        request = messages.AnalyzeRequest(sql_statement=sql, options=analyzer_options())
        if self.proto == _bare():
            request.registered_catalog_id = _registered_bare()
        else:
            request.simple_catalog.CopyFrom(self.proto)
        for name, kind in parameters:
            if name:
                request.options.query_parameters.add(name=name, type=type_of(kind))
            else:
                request.options.parameter_mode = "PARAMETER_POSITIONAL"
                request.options.positional_query_parameters.append(type_of(kind))
        if result_type:
            request.options.target_column_types.append(type_of(result_type))
        return call("Analyze", request).resolved_statement


def created_routine(statement):
    """The CREATE FUNCTION or CREATE TABLE FUNCTION node of a resolved statement, or None."""
    create = statement.resolved_create_statement_node
    kind = create.WhichOneof("node")
    return getattr(create, kind) if kind and kind.endswith("function_stmt_node") else None


def routine_of(statement, with_body: bool):
    """The routine that a resolved CREATE statement defines. One with ANY TYPE arguments always keeps its body."""
    node = created_routine(statement)
    signature = node.signature
    is_templated = any(argument.kind != ARG_TYPE_FIXED for argument in signature.argument)
    keeps_body = node.language.upper() == "SQL" and (with_body or is_templated)
    body = {"input": node.code, "byte_position": 0, "allow_resume": True}
    if signature.return_type.kind == ARG_TYPE_RELATION:
        if not keeps_body:
            return TableValuedFunctionProto(type="FIXED_OUTPUT_SCHEMA_TVF", signature=signature)
        return TableValuedFunctionProto(
            type="TEMPLATED_SQL_TVF",
            signature=signature,
            parse_resume_location=body,
            argument_name=node.argument_name_list,
        )
    if not keeps_body:
        return FunctionProto(group="UDF", mode="SCALAR", signature=[signature])
    return FunctionProto(
        group="Templated_SQL_Function",
        mode="SCALAR",
        signature=[signature],
        parse_resume_location=body,
        templated_sql_function_argument_name=node.argument_name_list,
    )
