"""The translator from Neo4j's Cypher to a LadybugDB query that gives the same rows.

A query that cannot be translated is refused, with advice on how to rewrite it. The new text is
written from the parsed tree alone, so no write, procedure or file name can pass through.
"""

import datetime
import math
import re
from collections.abc import Mapping
from itertools import combinations
from typing import Any

from cypherast import ast

from reelgraph.cypher.expressions import (
    AGGREGATES,
    Expression,
    Type,
    call,
    common,
    declared,
    is_scalar,
    quoted,
    refuse,
)
from reelgraph.cypher.parser import MAX_LENGTH, READ_ONLY, TOO_LARGE
from reelgraph.cypher.schema import Schema, stored_name
from reelgraph.cypher.statement import Statement, literal
from reelgraph.domain.errors import InputError

MAX_HOPS = 30
# Beyond these, LadybugDB takes minutes to plan a query, and cannot be interrupted meanwhile.
MAX_VARIABLES = 200
MAX_PATTERN_PARTS = 20
MAX_OPERATIONS = 1000

_END_OF_LIST = 2**31
_ELEMENTS = ("node", "relationship")
_CONSTANTS = {bool: "boolean", str: "text", float: "float", datetime.date: "date"}
_ARROWS = {"OUTGOING": "-[{}]->", "INCOMING": "<-[{}]-", "BOTH": "-[{}]-"}
_NULLABLE_PART = {"node": r"\.(?!id\b)", "relationship": r"\."}
_ACCEPTS_NULL = re.compile(r"\b(Or|OR|NOT|CASE|NULL|coalesce)\b")
_UNWIND = "UNWIND the list, then filter or aggregate its rows."
_REFUSED = {
    ast.CallSubquery: ("run CALL { }", "Use OPTIONAL MATCH, then WITH and an aggregate."),
    ast.CallProcedure: (
        "call a procedure",
        "For the schema, return DISTINCT labels(n) or type(r).",
    ),
    ast.PatternComprehension: ("make a list from a pattern", "Use OPTIONAL MATCH and collect()."),
    ast.QuantifiedPath: ("repeat a pattern", "Give a relationship a length, as in [*1..3]."),
    ast.MapProjection: ("project a map", "Write it out, as in {title: m.title}."),
    ast.ListLambda: ("run reduce(), filter() or extract()", _UNWIND),
    # LadybugDB's own functions for these can give wrong values, or end the process.
    ast.ListComprehension: ("filter or map a list, but for [n IN nodes | n.key]", _UNWIND),
    ast.Quantifier: ("test each element of a list that is not written out", _UNWIND),
}


def translate(
    tree: Any, parameters: Mapping[str, Any], schema: Schema
) -> tuple[Statement, list[str]]:
    """A parsed query as a statement for LadybugDB, and the names Neo4j gives its columns."""
    translator = _Translator(parameters, schema)
    try:
        text, columns = translator.query(tree)
    except RecursionError:
        raise InputError(TOO_LARGE, "query") from None
    return Statement(text, translator.bound), columns


class _Translator:
    """Every variable gets a new name, since LadybugDB ignores case and has more keywords."""

    def __init__(self, parameters: Mapping[str, Any], schema: Schema) -> None:
        self.bound: dict[str, Any] = {}
        self._parameters, self._schema = parameters, schema
        # These are the labels or types that a pattern gave to each of its variables.
        self._tables: dict[str, list[str]] = {}
        self._variables = self._written = 0
        self._matched: set[str] = set()
        self._scope: dict[str, Expression] = {}
        # These are the values of an aggregating WITH or RETURN, by tree. Its ORDER BY reads them.
        self._grouped: dict[str, Expression] = {}
        self._aggregates: list[str] = []
        # These are the keys of the last ORDER BY, and whether a MATCH has lost that order since.
        self._order: dict[str, str] = {}
        self._mixed = False

    def query(self, node: Any) -> tuple[str, list[str]]:
        if isinstance(node, ast.Union):
            (left, columns), (right, others) = self.query(node.this), self.query(node.expression)
            if columns != others:
                refuse("unite different columns", "Return the same names in the same order.")
            return f"{left} UNION {'' if node.distinct else 'ALL '}{right}", columns
        self._scope, self._order = {}, {}
        clauses = node.args.get("clauses") or [node]
        text = "\n".join(map(self._clause, clauses))
        if not isinstance(clauses[-1], ast.Return):
            raise InputError("Bad Cypher: a query ends with RETURN.", "query")
        return text, list(self._scope)

    def _clause(self, node: Any) -> str:
        match node:
            case ast.Match(search=None):
                self._mixed = True
                if node.optional:
                    return f"OPTIONAL {self._inner_match(node.pattern.paths, node.where)}"
                # The WITH also keeps LadybugDB from planning the next MATCH as a part of this one.
                text, early, late, parts = self._pattern(node.pattern.paths, node.where)
                return f"MATCH {text}{_where(early)} {self._carried(*parts)}{_where(late)}"
            case ast.Unwind():
                items = self._list(node.expression)
                return f"UNWIND {items.text} AS {self._declare(node.alias, items.type[0])}"
            case ast.With(group_by=None) | ast.Return(group_by=None):
                return self._projection(node)
        if type(node) in _REFUSED:
            refuse(*_REFUSED[type(node)])
        raise InputError(READ_ONLY, "query")

    def _declare(self, variable: Any, kind: Type) -> str:
        """Make a new name. Without a `variable`, the user's query cannot see it, even with `*`."""
        self._variables += 1
        if self._variables > MAX_VARIABLES:
            raise InputError(TOO_LARGE, "query")
        given = variable.this if variable else ""
        name = f"{given if given.isascii() and given.isidentifier() else 'v'}_{self._variables}"
        if variable:
            self._scope[given] = Expression(name, kind)
        return name

    def _carried(self, *more: str) -> str:
        """Write a WITH that keeps every variable in scope."""
        names = dict.fromkeys([*map(_name, self._scope.values()), *self._order, *more])
        return f"WITH {', '.join(names)}"

    def _inner_match(self, paths: list[Any], where: Any) -> str:
        """The MATCH of a subquery or an OPTIONAL MATCH, which must hold all of its conditions."""
        if any(path.variable for path in paths):
            refuse("name the path of an OPTIONAL MATCH or subquery", "Name its parts.")
        # LadybugDB joins on the outer values that a condition reads, and a null never joins.
        nullable = [
            _name(value) + _NULLABLE_PART.get(str(value.type), r"\b")
            for value in self._scope.values()
            if not value.no_nulls
        ]
        text, early, late, parts = self._pattern(paths, where)
        edges = [name for name in parts if name not in self._matched]
        for test in early + late:
            if _ACCEPTS_NULL.search(test) and any(re.search(rf"\b{x}", test) for x in nullable):
                refuse(
                    "test an outer value that may be null in an OPTIONAL MATCH or subquery",
                    "Replace its nulls first, as in `WITH *, coalesce(m.year, 0) AS year`.",
                )
        # These tests are always false. They make LadybugDB match every edge before it filters.
        never = "".join(f" OR id({name}) IS NULL" for name in edges if len(edges) > 1)
        return f"MATCH {text}{_where(early + [f'({test}{never})' for test in late])}"

    def _pattern(self, paths: list[Any], where: Any) -> tuple[str, list[str], list[str], list[str]]:
        """Return a pattern's text, its early and late conditions, and the names of its parts.

        LadybugDB 0.22 gives wrong rows if it filters between two steps of a pattern, so the late
        conditions must wait for its end. It tests the properties of nodes and subqueries elsewhere.
        """
        texts: list[str] = []
        tests: list[str] = []
        parts: list[tuple[Any, Expression]] = []
        for path in paths:
            first, mode = path.elements[0], "TRAIL"
            if type(first) in _REFUSED:
                refuse(*_REFUSED[type(first)])
            if isinstance(first, ast.ShortestPath):
                mode, path.elements = "ALL " * bool(first.all_) + "SHORTEST", first.this.elements
                if where or len(paths) > 1 or len(path.elements) != 3:
                    refuse("add to a shortest path", "Find its ends in a MATCH of their own.")
            text = f"{self._declare(path.variable, 'path')} = " if path.variable else ""
            for part in path.elements:
                kind = "node" if isinstance(part, ast.NodePattern) else "relationship"
                known = self._scope.get(part.variable.this) if part.variable else None
                if known and known.text in self._matched:
                    element = known
                else:
                    # LadybugDB cannot match a relationship again, or a node taken from a list.
                    element = Expression(
                        self._declare(None if known else part.variable, kind), kind
                    )
                    tests += [_operation("EQ", [element, known]).text] if known else []
                parts.append((part, element))
                if kind == "relationship":
                    text += self._relationship(part, element.text, mode)
                    continue
                self._matched.add(element.text)
                labels = self._labels(part.labels)
                tests += [_has_label(element, labels).text] if labels and known else []
                text += f"({self._in_tables(element.text, [] if known else labels)})"
            texts.append(text)
        if len(parts) > MAX_PATTERN_PARTS:
            raise InputError(TOO_LARGE, "query")
        for part, element in parts:
            for key, value in part.properties.entries if part.properties else ():
                tests.append(call("EQ", [self._property(element, key), self._value(value)]).text)
            tests += map(self._test, _conjuncts(part.where))
        edges = [(part, element.text) for part, element in parts if element.type != "node"]
        tests += filter(None, (_distinct(*pair) for pair in combinations(edges, 2)))
        tests += map(self._test, _conjuncts(where))
        names = list(dict.fromkeys(element.text for _, element in parts))
        unsafe = "|".join([*(name for _, name in edges), *(rf"{name}(?!\.)" for name in names)])
        late = [x for x in tests if "{ MATCH" not in x and re.search(rf"\b({unsafe})\b", x)]
        return ", ".join(texts), [test for test in tests if test not in late], late, names

    def _relationship(self, part: Any, name: str, mode: str) -> str:
        detail = self._in_tables(name, self._schema.known(part.types or [], "relationship"))
        if part.variable_length:
            if part.properties or part.where:
                refuse("test the steps of a path", "Write each step as a relationship.")
            if not 0 < (part.max_hops or 0) <= MAX_HOPS:
                refuse(
                    "follow a path of any length", f"Set a limit up to {MAX_HOPS}, as in [*..4]."
                )
            detail += f"* {mode} {part.min_hops}..{part.max_hops}"
            if part.variable:
                self._scope[part.variable.this] = Expression(f"rels({name})", ["relationship"])
        return _ARROWS[part.direction.name].format(detail)

    def _in_tables(self, variable: str, names: list[str]) -> str:
        """The variable of a pattern with its labels or types."""
        if not names:
            return variable
        self._tables[variable] = names
        return f"{variable}:{'|'.join(map(stored_name, names))}"

    def _labels(self, node: Any) -> list[str]:
        """The labels of which a node must have one."""
        if node and len(node.labels) > 1:
            refuse("match two labels, as each node has one", "For either of them, write :A|B.")
        return self._schema.known(node.labels or node.expression.split("|"), "node") if node else []

    def _property(self, owner: Expression, key: str) -> Expression:
        if isinstance(owner.type, dict) and key in owner.type:
            return Expression(f"struct_extract({owner.text}, {literal(key)})", owner.type[key])
        if owner.type not in _ELEMENTS:
            refuse(
                f"read {key!r} from this value", "Read it from a node, or from a map that has it."
            )
        column, kind = self._schema.column(key, owner.type, self._tables.get(owner.text, ()))
        return Expression(f"{owner.text}.{column}", kind)

    def _public_names(self, value: Expression) -> Expression:
        """The result of labels() or type(), with the graph's names in place of the tables'."""
        is_list = isinstance(value.type, list)
        names = self._schema.names("node" if is_list else "relationship")
        table = f"list_extract({value.text}, 1)" if is_list else value.text
        cases = " ".join(
            f"WHEN '{stored_name(name)}' THEN {literal([name] if is_list else name)}"
            for name in names
        )
        return value._replace(text=f"CASE {table} {cases} END")

    def _test(self, node: Any) -> str:
        value = self._value(node)
        return value.cast(common([value.type, "boolean"]))

    def _projection(self, node: Any) -> str:
        """Translate WITH or RETURN: first compute the columns, then sort, cut and filter rows."""
        before, returns = self._scope, isinstance(node, ast.Return)
        items, self._aggregates = self._items(node.expressions), []
        values = {name: self._value(item) for name, item in items.items()}
        aggregates, steps = set(self._aggregates), []
        groups, cuts = aggregates or node.distinct, node.skip or node.limit
        if self._order and node.distinct and not node.order and (cuts or not self._mixed):
            refuse("keep an order through DISTINCT", "Put the ORDER BY after the DISTINCT.")
        shows_order = "collect" in aggregates or (
            not groups and not node.order and (returns or cuts)
        )
        if self._order and self._mixed and shows_order:
            steps.append(f"{self._carried()} {_order_by(self._order)} SKIP 0")
            self._mixed = False
        if self._order and aggregates:
            # The optimizer drops an ORDER BY directly before an aggregate, so this separates them.
            steps.append(f"UNWIND [0] AS {self._declare(None, 'integer')}")

        self._scope = {} if groups else dict(before)
        # Each value gets one name only: LadybugDB confuses two names for the same value.
        columns: dict[str, str] = {}
        named = {value.text for value in before.values() if value.text.isidentifier()}
        for name, value in values.items():
            if value.text not in columns:
                is_new = value.text not in named
                columns[value.text] = self._declare(None, "") if is_new else value.text
            self._scope[name] = value._replace(text=columns[value.text])
        after = {name: self._scope[name] for name in values}
        self._grouped = {repr(items[name]): after[name] for name in items if groups}
        keys = [(self._value(k.this), k.desc) for k in node.order.expressions] if node.order else []
        condition = " AND ".join(map(self._test, _conjuncts(node.args.get("where"))))
        self._scope, self._grouped = after, {}
        if not all(is_scalar(key.type) for key, _ in keys):
            refuse("sort by a node, relationship, list or map", "Sort by one of its properties.")

        # ORDER BY and WHERE may also read variables that the clause drops.
        read = " ".join([*(key.text for key, _ in keys), condition])
        self._order = {} if groups or keys else self._order
        kept = [name for name in map(_name, before.values()) if name in read and not groups]
        columns |= {name: name for name in [*kept, *self._order]}
        steps.append(f"WITH {'DISTINCT ' * bool(node.distinct)}{_aliased(columns)}")
        if cuts and not keys:
            # LIMIT counts rows as one if they differ only in dropped columns. UNWIND prevents that.
            counter = self._declare(None, "integer")
            columns[counter] = counter
            steps.append(f"UNWIND [0] AS {counter}")
        if keys or cuts or condition:
            last = {name: name for name in columns.values()}
            for key, descends in keys:
                name = columns.get(key.text) or last.setdefault(key.text, self._declare(None, ""))
                self._order.setdefault(name, " DESC" if descends else "")
                self._mixed = False
            step = f"WITH {_aliased(last)} {_order_by(self._order) if keys else ''}"
            if keys or node.skip:
                step += f" SKIP {self._count(node.skip) if node.skip else 0}"
            step += f" LIMIT {self._count(node.limit)}" if node.limit else ""
            steps.append(f"{step} WHERE {condition}" if condition else step)
        if returns:
            results = (f"{value.text} AS c{at}" for at, value in enumerate(after.values()))
            steps.append(f"RETURN {', '.join(results)}")
        return "\n".join(steps)

    def _items(self, expressions: list[Any]) -> dict[str, Any]:
        items: dict[str, Any] = {}
        for item in expressions:
            if isinstance(item, ast.Star):
                if not self._scope:
                    raise InputError("Bad Cypher: there is no variable for * to pass on.", "query")
                items = {name: ast.Identifier(this=name) for name in sorted(self._scope)} | items
                continue
            name, tree = (item.alias.this, item.this) if isinstance(item, ast.Alias) else ("", item)
            name = name or (item.this if isinstance(item, ast.Identifier) else item._source)
            if name in items:
                raise InputError(f"Two columns are called {name!r}. Rename one with AS.", "query")
            items[name] = tree
        return items

    def _count(self, clause: Any) -> str:
        value = self._value(clause.this)
        if not value.text.isdigit():
            refuse("work out a SKIP or LIMIT", "Give a whole number, or a parameter that is one.")
        return value.text

    def _value(self, node: Any) -> Expression:
        value = (self._grouped and self._grouped.get(repr(node))) or self._expression(node)
        # Some functions repeat their arguments, so the text can double with each level.
        self._written += len(value.text)
        if self._written > MAX_LENGTH or value.text.count("(") > MAX_OPERATIONS:
            raise InputError(TOO_LARGE, "query")
        return value

    def _expression(self, node: Any) -> Expression:
        match node:
            case ast.Literal():
                return self._constant(node.args.get("this"))
            case ast.List(expressions=items) if all(isinstance(x, ast.Literal) for x in items):
                return self._constant([item.args.get("this") for item in items])
            case ast.Parameter(name=name) if name in self._parameters:
                return self._constant(self._parameters[name])
            case ast.Parameter(name=name):
                raise InputError(
                    f"The query needs a value for the parameter ${name}.", "parameters"
                )
            case ast.Identifier(this=name) if name in self._scope:
                return self._scope[name]
            case ast.Identifier(this=name):
                raise InputError(f"Bad Cypher: the variable {name!r} is not defined here.", "query")
            case ast.Property():
                return self._property(self._value(node.this), node.name)
            case ast.LabelPredicate():
                return _has_label(self._value(node.this), self._labels(node.labels))
            case ast.List():
                texts, kind = self._alike(node.expressions)
                return Expression(f"[{', '.join(texts)}]", [kind])
            case ast.Map():
                # LadybugDB pairs the entries of two maps by position, so all are in one order.
                values = {
                    key: self._value(part) for key, part in sorted(dict(node.entries).items())
                }
                text = ", ".join(f"{quoted(key)}: {value.text}" for key, value in values.items())
                return Expression(f"{{{text}}}", {key: value.type for key, value in values.items()})
            case ast.Coalesce(expressions=[_, *_]):
                texts, kind = self._alike(node.expressions)
                no_nulls = is_scalar(kind) and self._value(node.expressions[-1]).no_nulls
                return Expression(f"coalesce({', '.join(texts)})", kind, no_nulls)
            case ast.Case():
                conditions = [
                    ast.EQ(this=node.this, expression=x) if node.this else x for x, _ in node.ifs
                ]
                whens = list(map(self._test, conditions))
                texts, kind = self._alike([*(x for _, x in node.ifs), node.default or ast.Null()])
                cases = " ".join(map("WHEN {} THEN {}".format, whens, texts))
                return Expression(f"CASE {cases} ELSE {texts[-1]} END", kind)
            case ast.IsNull():
                test = "IS NOT NULL" if node.not_ else "IS NULL"
                text, kind, _ = self._value(node.this)
                return Expression(
                    f"({f'id({text})' if kind in _ELEMENTS else text} {test})", "boolean"
                )
            case ast.PatternPredicate():
                return Expression(f"EXISTS {{ {self._subquery(node.pattern)} }}", "boolean")
            case ast.CountSubquery():
                return Expression(f"COUNT {{ {self._subquery(node.query)} }}", "integer")
            case ast.ListComprehension(where=None, projection=ast.Property(this=owner, name=key)):
                text, (kind,), _ = self._list(node.source)
                if kind in _ELEMENTS and repr(owner) == repr(node.variable):
                    column, kind = self._schema.column(key, kind)
                    return Expression(f"properties({text}, '{column}')", [kind])
            case ast.Quantifier(name="any" | "all" | "none", source=ast.List(expressions=items)):
                outer, tests = self._scope, ["true" if node.name == "all" else "false"]
                for item in list(map(self._value, items)):
                    self._scope = outer | {node.variable.this: item}
                    tests.append(self._test(node.where))
                self._scope = outer
                text = (" AND " if node.name == "all" else " OR ").join(tests)
                return Expression(f"({'NOT ' * (node.name == 'none')}({text}))", "boolean")
            case ast.FunctionCall(name="count", expressions=[ast.Star()]):
                self._aggregates.append("count")
                return Expression("count(*)", "integer", True)
            case ast.FunctionCall():
                name = node.name.lower()
                self._aggregates += AGGREGATES & {name}
                value = call(name, list(map(self._value, node.expressions)), bool(node.distinct))
                return self._public_names(value) if name in ("labels", "type") else value
            case ast.ListSubscript():
                return call("ListSubscript", [self._value(node.this), self._value(node.index)])
            case ast.ListSlice():
                ends = node.start or ast.Integer(this=0), node.end or ast.Integer(this=_END_OF_LIST)
                return call("ListSlice", list(map(self._value, [node.this, *ends])))
            case ast.Binary() | ast.Unary():
                return _operation(type(node).__name__, list(map(self._value, node.args.values())))
        return refuse(
            *_REFUSED.get(type(node), ("run this expression", "Run the query on a server."))
        )

    def _constant(self, value: Any) -> Expression:
        value, kind = _typed(value)
        no_nulls = None not in (value if isinstance(value, list) else [value])
        if kind in ("null", ["null"], "boolean", "text", "integer") or (
            kind == "float" and math.isfinite(value)
        ):
            text = literal(value)
            return Expression(f"({text})" if text[0] == "-" else text, kind, no_nulls)
        # The cast is needed: LadybugDB would choose the smallest type that holds each value.
        self.bound[name := f"p{len(self.bound)}"] = value
        return Expression(f"CAST(${name} AS {declared(kind)})", kind, no_nulls)

    def _alike(self, nodes: list[Any]) -> tuple[list[str], Type]:
        values = list(map(self._value, nodes))
        kind = common(value.type for value in values)
        return [value.cast(kind) for value in values], kind

    def _list(self, node: Any) -> Expression:
        value = self._value(node)
        kind = common([value.type, ["null"]])
        return Expression(value.cast(kind), kind)

    def _subquery(self, node: Any) -> str:
        outer, self._scope = self._scope, dict(self._scope)
        match node:
            case ast.PathPattern():
                text = self._inner_match([node], None)
            case ast.Query(clauses=[ast.Match(optional=None) as only]):
                text = self._inner_match(only.pattern.paths, only.where)
            case _:
                refuse("run this subquery", "Give it one MATCH, with a WHERE and without a RETURN.")
        self._scope = outer
        return text


def _typed(value: Any) -> tuple[Any, Type]:
    """A Python value as LadybugDB needs it, and its type."""
    match value:
        case None:
            return None, "null"
        case list() | tuple():
            parts = list(map(_typed, value))
            return [part for part, _ in parts], [common(kind for _, kind in parts)]
        case dict():
            entries = {key: _typed(value[key]) for key in sorted(value, key=quoted)}
            return {k: v[0] for k, v in entries.items()}, {k: v[1] for k, v in entries.items()}
        case _ if type(value) in _CONSTANTS:
            return value, _CONSTANTS[type(value)]
        case int() if abs(value) < 2**63:
            return int(value), "integer"
    raise InputError(f"A parameter or number cannot be used: {value!r:.40}.", "parameters")


def _operation(name: str, operands: list[Expression]) -> Expression:
    """Nodes and relationships are compared by their internal ids."""
    left, right = operands[0], operands[-1]
    if left.type in _ELEMENTS and name in ("EQ", "NEQ") and right.type == left.type:
        sign = "=" if name == "EQ" else "<>"
        return Expression(f"(id({left.text}) {sign} id({right.text}))", "boolean")
    if left.type in _ELEMENTS and name == "In" and right.type == [left.type]:
        ids = f"properties({right.text}, '_ID')"
        return Expression(f"list_contains({ids}, id({left.text}))", "boolean")
    return call("InFull" if name == "In" and right.no_nulls else name, operands)


def _conjuncts(node: Any) -> list[Any]:
    if isinstance(node, ast.Where | ast.And):
        return [part for child in node.args.values() for part in _conjuncts(child)]
    return [node] if node else []


def _where(conditions: list[str]) -> str:
    return f" WHERE {' AND '.join(conditions)}" if conditions else ""


def _distinct(*edges: tuple[Any, str]) -> str | None:
    """The test that two parts of a MATCH share no relationship, which only Neo4j implies."""
    (first, a), (second, b) = edges
    if first.types and second.types and set(first.types).isdisjoint(second.types):
        return None
    if not first.variable_length and not second.variable_length:
        return f"id({a}) <> id({b})"
    ids = " + ".join(
        f"properties(rels({name}), '_ID')" if part.variable_length else f"[id({name})]"
        for part, name in edges
    )
    return f"size(list_distinct({ids})) = size({ids})"


def _has_label(element: Expression, labels: list[str]) -> Expression:
    label, tables = call("labels", [element]).text, literal(list(map(stored_name, labels)))
    return Expression(f"list_contains({tables}, list_extract({label}, 1))", "boolean")


def _name(variable: Expression) -> str:
    """The variable of a relationship with a length stands for `rels(name)`."""
    return variable.text.removeprefix("rels(").removesuffix(")")


def _aliased(names: Mapping[str, str]) -> str:
    return ", ".join(name if name == text else f"{text} AS {name}" for text, name in names.items())


def _order_by(order: Mapping[str, str]) -> str:
    return f"ORDER BY {', '.join(name + direction for name, direction in order.items())}"
