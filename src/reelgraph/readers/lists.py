"""This module tells whether a column of text holds lists, and splits them."""

import ast
import json
import re
from contextlib import suppress

import polars as pl

from reelgraph.domain.attributes import name_key, singular
from reelgraph.readers.values import says_nothing

_MARKS = "|;,"
_BRACKETS = r"(?s)^\[.*\]$"
_OF_WORDS = ":token_seq"  # RecBole's header marks so the lists that spaces separate.
_BETWEEN = "\0"  # No text holds this character.
# A comma before one of these words is part of a name.
_SUFFIX = (
    r"(?i),(\s*(?:inc|llc|ltd|limited|co|corp|plc|gmbh|s\.a|l\.p|jr|sr|ii|iii|ph\.?d|m\.d)\.?\s*"
    r"(?:[,;|]|$))"
)
_ONE_TEXT = re.compile(
    r"(title|name|description|summary|synopsi|overview|plot|text|note|remark|comment|review|detail"
    r"|tagline|address|location|place|city|url|link|sery|dimension|instruction)s?$"
)
_PEOPLE = re.compile(r"author|writer|artist|editor|creator|composer")
_RARE_MARK = 0.1  # A mark that is this rare beside another is part of the text.
_MOST_WORDS = 5  # Parts that are longer on average are prose.
_STANDING_ALONE = 0.3


def holds_lists(column: str, texts: pl.Series) -> bool:
    """Weigh the column's name, and whether the parts of its cells also occur by themselves."""
    texts, key = texts.drop_nulls().unique(), name_key(column.removesuffix(_OF_WORDS))
    if texts.is_empty():
        return False
    if 2 * texts.str.contains(_BRACKETS).sum() > len(texts):
        return not _ONE_TEXT.search(singular(key)) and _are_short(split(column, texts))
    if _ONE_TEXT.search(singular(key)) or texts.str.contains(r"^\{|://").any():
        return False
    lists, mark = split(column, texts), _mark(column, texts)
    several = lists.filter(lists.list.len() > 1)
    if not _are_short(lists) or 2 * texts.str.contains(r"\p{Ll}{3}[.!?]$").sum() > len(texts):
        return False
    is_plural = singular(key) != key
    if several.is_empty():
        return is_plural and not texts.str.contains(r"^\W*\d").all()
    if mark in "| ":
        return True
    alone = lists.filter(lists.list.len() == 1).list.first().str.to_lowercase().implode()
    recurs = several.list.eval(pl.element().str.to_lowercase().is_in(alone)).list.any()
    if int(recurs.sum()) >= _STANDING_ALONE * len(several):
        return True
    # "Austen, Jane" is one person, and "Jane Austen, Anne Brontë" are two.
    is_inverted = (several.list.len() == 2) & ~several.list.first().str.contains(" ")
    if _PEOPLE.search(key):
        are_names = several.list.eval(pl.element().str.contains(r"^[^&]+ [^&]+$")).list.all()
        return 2 * (~is_inverted if is_plural else are_names).sum() > len(several) or mark == ";"
    parts = several.explode()
    return is_plural or ((several.list.len() > 2).any() and 2 * parts.n_unique() <= len(parts))


def split(column: str, texts: pl.Series) -> pl.Series:
    """Read lists such as `Red|Blue`, `Red, Blue` or `["Red", "Blue"]`."""
    texts = texts.set(says_nothing(texts), None)
    mark = _mark(column, texts)
    kept = texts.str.replace_all(_SUFFIX, _BETWEEN + "${1}") if mark == "," else texts
    lists = kept.str.split(mark).list.eval(pl.element().str.replace_all(_BETWEEN, ","))
    if (is_written := texts.str.contains(_BRACKETS)).any():
        written = {text: _written(text, mark) for text in texts.filter(is_written).unique()}
        cells = zip(texts, lists.to_list(), strict=True)
        lists = pl.Series([written.get(text, parts) for text, parts in cells], dtype=lists.dtype)
    part = pl.element().str.strip_chars()
    return lists.list.eval(part.filter(part != "").unique(maintain_order=True))


def _mark(column: str, texts: pl.Series) -> str:
    counts = {mark: int(texts.str.contains(mark, literal=True).sum()) for mark in _MARKS}
    usual = (mark for mark, count in counts.items() if count > _RARE_MARK * max(counts.values()))
    return next(usual, " " if column.endswith(_OF_WORDS) else "|")


def _are_short(lists: pl.Series) -> bool:
    parts = lists.explode().drop_nulls()
    return int(parts.str.count_matches(r"\S+").sum()) <= _MOST_WORDS * len(parts)


def _written(cell: str, mark: str) -> list[str]:
    for parse in (json.loads, ast.literal_eval):  # Lists that pandas saved are Python literals.
        with suppress(ValueError, SyntaxError, RecursionError, MemoryError, KeyError, TypeError):
            parts = (e for each in parse(cell) for e in (each if type(each) is list else [each]))
            names = (e["name"] if isinstance(e, dict) else e for e in parts)
            texts = (str(name).replace("\0", "") for name in names if name is not None)
            return [text.encode(errors="replace").decode() for text in texts]
    return cell[1:-1].split(mark)
