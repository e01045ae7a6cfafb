"""Typed expressions in LadybugDB's dialect, and Neo4j's operators and functions written in it.

LadybugDB converts values of different types where Neo4j does not: to it, '7' equals 7. So each
expression carries its type, and only the combinations listed here are let through.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, NoReturn

from reelgraph.domain.errors import InputError

# A type is a name such as "text", [element type] for a list, or {key: type} for a map. A "number"
# is a float here, where Neo4j has an integer in some rows and a float in others.
Type = Any

SCALARS = {"boolean": "BOOL", "date": "DATE", "text": "STRING", "integer": "INT64"}
SCALARS |= {"float": "DOUBLE", "number": "DOUBLE"}
_NUMERIC = ("float", "number", "integer")

# Neo4j counts from 0 and answers null outside a list. LadybugDB counts from 1, and fails there.
_ELEMENT = (
    "list_extract({0}, CASE WHEN {1} >= 0 AND {1} < size({0}) THEN {1} + 1"
    " WHEN {1} < 0 AND {1} >= -size({0}) THEN {1} END)"
)
_BOUND = (
    "CASE WHEN {1} >= 0 THEN {1} WHEN {1} > -size({0}) THEN size({0}) + {1} WHEN {1} < 0 THEN 0 END"
)
_TRUNCATED = "CAST(sign({0}) * floor(abs({0})) AS INT64)"
# LadybugDB reads no number with a plus sign or zeros in front.
_PLAIN = "regexp_replace({0}, '^[+]?(-?)0*([0-9])', '\\\\1\\\\2')"
_NUMBER = "[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)?"
_PARSED = f"CAST(CASE WHEN {{0}} =~ '{_NUMBER}' THEN {_PLAIN} END AS DOUBLE)"
# Joining with null must give null. concat() skips a null, but replace() returns it. U+FFFF serves
# as a placeholder, because it is not a character and so no text holds it.
_JOINED = (
    "replace(CASE WHEN {1} IS NOT NULL THEN concat('\uffff', {1}) END,"
    " '\uffff', CAST({0} AS STRING))"
)
_ARITHMETIC = {"Add": "+", "Sub": "-", "Mul": "*", "Div": "/", "Mod": "%"}
_COMPARISONS = {"EQ": "=", "NEQ": "<>", "LT": "<", "LTE": "<=", "GT": ">", "GTE": ">="}
_MATH = ("sqrt", "log10", "floor", "ceil", "sin", "cos", "tan", "asin", "acos", "atan")

# A key holds a name, the type of each argument and the type of the result. Its value is the text
# for LadybugDB. The first key that fits is used. An operator has the name of its node in the tree.
# T is any type, the same in each place.
SIGNATURES = {
    **{f"{name} T T boolean": f"({{0}} {sign} {{1}})" for name, sign in _COMPARISONS.items()},
    **{
        f"{name} {kind} {kind} {kind}": f"({{0}} {sign} {{1}})"
        for name, sign in _ARITHMETIC.items()
        for kind in reversed(_NUMERIC)
    },
    **{f"{name} boolean boolean boolean": f"({{0}} {name} {{1}})" for name in ("And", "Or", "Xor")},
    **{f"{name} float float": f"{name}({{0}})" for name in _MATH},
    **{f"Neg {kind} {kind}": "(-{0})" for kind in reversed(_NUMERIC)},
    **{f"abs {kind} {kind}": "abs({0})" for kind in reversed(_NUMERIC)},
    **{f"{name} text text": f"{name}({{0}})" for name in ("trim", "ltrim", "rtrim", "reverse")},
    "Add text text text": _JOINED,
    "Add text integer text": _JOINED,
    "Add integer text text": _JOINED,
    "Add [T] [T] [T]": "list_concat({0}, {1})",
    "Add [T] T [T]": "list_concat({0}, [{1}])",
    "Add T [T] [T]": "list_concat([{0}], {1})",
    "Pow float float float": "pow({0}, {1})",
    "Not boolean boolean": "(NOT {0})",
    "StartsWith text text boolean": "({0} STARTS WITH {1})",
    "EndsWith text text boolean": "({0} ENDS WITH {1})",
    "Contains text text boolean": "(({0} CONTAINS {1}) OR {1} = '' AND size({0}) >= 0)",
    "RegexMatch text text boolean": "({0} =~ {1})",
    # If the value is not found and the list holds a null, the result is null. Nulls sort first.
    "In T [T] boolean": "CASE WHEN list_contains({1}, {0}) THEN true WHEN size({1}) = 0 THEN false"
    " WHEN {0} IS NOT NULL"
    " AND list_extract(list_sort({1}), CASE WHEN size({1}) > 0 THEN 1 END) IS NOT NULL"
    " THEN false END",
    # This is a quicker form of IN for a list without nulls.
    "InFull T [T] boolean": "(list_contains({1}, {0}) AND size({1}) > 0)",
    "ListSubscript [T] integer T": _ELEMENT,
    "ListSlice [T] integer integer [T]": "list_slice({0}, "
    f"{_BOUND} + 1, {_BOUND.replace('{1}', '{2}')})",
    "head [T] T": _ELEMENT.replace("{1}", "0"),
    "last [T] T": _ELEMENT.replace("{1}", "-1"),
    "tail [T] [T]": "list_slice({0}, 2, size({0}))",
    "reverse [T] [T]": "list_reverse({0})",
    "size text integer": "size(regexp_replace({0}, '(?s).', 'x', 'g'))",
    "size [T] integer": "size({0})",
    "range integer integer [integer]": "range({0}, {1})",
    "range integer integer integer [integer]": "range({0}, {1}, {2})",
    "sign float integer": "sign({0})",
    "log float float": "ln({0})",
    "exp float float": f"pow({math.e}, {{0}})",
    "pi float": "pi()",
    "round float float": "floor({0} + 0.5)",
    # Neo4j rounds the decimal digits, so 1.005 goes up although its float is a little less.
    "round float integer float": "(round(round({0} * pow(10, {1}), 9), 0) / pow(10, {1}))",
    "tointeger integer integer": "{0}",
    "tointeger float integer": _TRUNCATED,
    "tointeger text integer": "coalesce(CAST(CASE WHEN {0} =~ '-?[1-9][0-9]*' THEN {0} END"
    f" AS INT64), {_TRUNCATED.replace('{0}', _PARSED)})",
    "tofloat float float": "{0}",
    "tofloat text float": _PARSED,
    "tostring text text": "{0}",
    "tostring integer text": "CAST({0} AS STRING)",
    "tolower text text": "lower({0})",
    "toupper text text": "upper(replace({0}, 'ß', 'SS'))",
    "left text integer text": "left({0}, {1})",
    "right text integer text": "right({0}, {1})",
    "substring text integer text": "substring({0}, {1} + 1, size({0}))",
    "substring text integer integer text": "substring({0}, {1} + 1, {2})",
    "replace text text text text": "replace({0}, {1}, {2})",
    # LadybugDB's own split drops empty parts.
    "split text text [text]": "regexp_extract_all("
    rf"{_JOINED}, '(?s)(.*?)\\Q' + {{1}} + '\\E', 1)",
    "date text date": "date({0})",
    "labels node [text]": "CASE WHEN id({0}) IS NOT NULL THEN [label({0})] END",
    "type relationship text": "CASE WHEN id({0}) IS NOT NULL THEN label({0}) END",
    "length path integer": "length({0})",
    "nodes path [node]": "nodes({0})",
    "relationships path [relationship]": "rels({0})",
    "count T integer": "count({distinct}{0})",
    "collect T [T]": "collect({distinct}{0})",
    "min T T": "min({0})",
    "max T T": "max({0})",
    "avg float float": "avg({distinct}{0})",
    "sum integer integer": "CAST(coalesce(sum({distinct}{0}), 0) AS INT64)",
    "sum number number": "coalesce(sum({distinct}{0}), 0.0)",
    "sum float float": "coalesce(sum({distinct}{0}), 0.0)",
}
AGGREGATES = {"count", "collect", "min", "max", "avg", "sum"}
_REWRITES = {
    "exists": "Write `x IS NOT NULL`.",
    "size": "To count the matches of a pattern, write `COUNT { pattern }`.",
    "isempty": "Write `size(x) = 0`.",
    **dict.fromkeys(("id", "elementid"), "Use the property `id`, or compare the nodes themselves."),
    **dict.fromkeys(("keys", "properties"), "Return the node or relationship itself."),
    **dict.fromkeys(("startnode", "endnode"), "Name that node in the pattern."),
    **dict.fromkeys(("Add", "tostring"), "Return the values in columns of their own."),
    "stdev": "Write `sqrt((sum(x * x) - sum(x) ^ 2 / count(x)) / (count(x) - 1))`.",
    "ListSubscript": "To read a property, write `x.key`.",
}


class Expression(NamedTuple):
    text: str
    type: Type
    no_nulls: bool = False  # If true, the value is not null and is not a list with a null.

    def cast(self, wanted: Type) -> str:
        if self.type == wanted or (self.type, wanted) == ("float", "number"):
            return self.text
        return f"CAST({self.text} AS {declared(wanted)})"


def refuse(what: str, rewrite: str) -> NoReturn:
    raise InputError(f"On a local file, Cypher cannot {what}. {rewrite}", "query")


def call(name: str, arguments: Sequence[Expression], distinct: bool = False) -> Expression:
    given = [argument.type for argument in arguments]
    if name == "Div" and "number" in given and "float" not in given:
        refuse("divide what is an integer in some rows only", "Put toFloat() around it.")
    if name in _COMPARISONS and not is_scalar(common(given)):
        refuse("compare lists, maps or paths", "Compare their sizes or their parts.")
    for signature, template in SIGNATURES.items():
        known, *wanted, result = signature.split()
        if known != name or len(wanted) != len(given) or not all(map(_fits, given, wanted)):
            continue
        pairs = list(zip(given, wanted, strict=True))
        generic = common(t if w == "T" or t == "null" else t[0] for t, w in pairs if "T" in w)
        texts = [x.cast(_resolved(w, generic)) for x, w in zip(arguments, wanted, strict=True)]
        text = template.format(*texts, distinct="DISTINCT " * distinct)
        return Expression(text, _resolved(result, generic), name in ("collect", "count", "sum"))
    rewrite = _REWRITES.get(name, "Return its arguments, and work it out from the rows.")
    sign = (_ARITHMETIC | _COMPARISONS | {"ListSubscript": "[]"}).get(name, name)
    refuse(f"apply {sign} to ({', '.join(map(_described, given))})", rewrite)


def common(types: Iterable[Type]) -> Type:
    """The one type that holds values of all of these."""
    found = [each for each in types if each != "null"] or ["null"]
    if all(each == found[0] for each in found):
        return found[0]
    if all(each in _NUMERIC for each in found):
        return "number"
    if all(isinstance(each, list) for each in found):
        return [common(each[0] for each in found)]
    if all(isinstance(each, dict) and each.keys() == found[0].keys() for each in found):
        return {key: common(each[key] for each in found) for key in found[0]}
    refuse(
        f"mix or compare {' and '.join(sorted(set(map(_described, found))))}",
        "Ids are text, so write '7' for 7. Convert with toString() or toInteger(), or use a map.",
    )


def is_scalar(kind: Type) -> bool:
    return kind in (*SCALARS, "null")


def declared(kind: Type) -> str:
    if isinstance(kind, list):
        return f"{declared(kind[0])}[]"
    if isinstance(kind, dict):
        return f"STRUCT({', '.join(f'{quoted(key)} {declared(kind[key])}' for key in kind)})"
    if not is_scalar(kind):
        refuse(f"put null or an empty list in the place of a {kind}", "Use one of its properties.")
    return SCALARS.get(kind, "INT64")


def quoted(key: object) -> str:
    if not isinstance(key, str) or not key.isidentifier():
        refuse(f"use the key {key!r}", "Use letters, digits and underscores.")
    return f"`{key}`"


def _fits(given: Type, wanted: str) -> bool:
    if wanted == "[T]":
        return isinstance(given, list) or given == "null"
    narrower = _NUMERIC[_NUMERIC.index(wanted) :] if wanted in _NUMERIC else (wanted,)
    return wanted == "T" or given in (*narrower, "null")


def _resolved(name: str, generic: Type) -> Type:
    return [_resolved(name[1:-1], generic)] if name[0] == "[" else {"T": generic}.get(name, name)


def _described(kind: Type) -> str:
    return kind if isinstance(kind, str) else "list" if isinstance(kind, list) else "map"
