"""Callers' ratings and items, checked against the graph and turned into changes."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from reelgraph.domain import checks
from reelgraph.domain.changes import Change, Configure, PutItem, Rate
from reelgraph.domain.errors import AlreadyExistsError, InputError
from reelgraph.domain.records import FIVE_STARS, NO_TIME, Credit, CreditJob, Scale, as_id
from reelgraph.domain.scales import settled_scale
from reelgraph.snapshot import Snapshot
from reelgraph.snapshot.catalogue import Links
from reelgraph.snapshot.matrix import History
from reelgraph.snapshot.ratings import NO_HISTORY, edit_history


def rate(snapshot: Snapshot, rows: Sequence[Any]) -> list[Change]:
    """The ratings, and the graph's scale if they are the ones that settle it."""
    rates = _checked_rows(snapshot, rows, snapshot.settings.scale)
    values = [rate.rating for rate in rates if rate.rating is not None]
    # Several rows that all lack a rating are a log, as they would be in an import.
    if len(values) < len(rates) and (values or len(rates) == 1):
        _check_takes_interactions(snapshot)
    if snapshot.settings.scale or not values:
        return [*rates]
    stored = _stored_ratings(snapshot) if snapshot.rating_scale else ()
    # One number beyond five stars is more often a slip than the start of another scale.
    is_slip = len(values) + len(stored) == 1 and abs(values[0]) > 1
    scale = FIVE_STARS if is_slip else settled_scale(values, stored)
    if not scale:
        return [*rates]
    return [*_checked_rows(snapshot, rows, scale), Configure("scale", scale)]


def visit(snapshot: Snapshot, ratings: object) -> History:
    """The history of a visitor, whose ratings are not stored."""
    if not isinstance(ratings, Mapping):
        raise InputError("`ratings` must map item ids to ratings.", "ratings")
    edits, scale = {}, snapshot.settings.scale or Scale(snapshot.scale.low, FIVE_STARS.high)
    for item, given in ratings.items():
        rating = checks.rating(given, scale)
        edits[snapshot.item_index(as_id(item, "item"))] = (
            np.nan if rating is None else rating,
            NO_TIME,
        )
    if None in ratings.values():
        _check_takes_interactions(snapshot)
    return edit_history(NO_HISTORY, edits)


def set_scale(snapshot: Snapshot, scale: Scale) -> Configure:
    levels = snapshot.ratings.levels
    if ((levels < scale.low) | (levels > scale.high)).any():
        stored = _stored_ratings(snapshot)
        for misfit in stored[(stored < scale.low) | (stored > scale.high)][:1]:
            raise InputError(f"A stored rating of {misfit:g} is not in {scale}.", "scale")
    return Configure("scale", scale)


def put_item(
    snapshot: Snapshot,
    item: object,
    title: str | None,
    year: int | None,
    genres: str | Iterable[str],
    people: Mapping[CreditJob, str | Iterable[str]],
    replace: bool,
) -> PutItem:
    item, catalogue = checks.new_id(item, "item"), snapshot.catalogue
    index, links = catalogue.ids.find(item), catalogue.links
    if index is not None and not replace:
        raise AlreadyExistsError(
            f"Item {item!r} exists already, as {catalogue.titles[index]!r}."
            " To describe it anew, use `replace`.",
            "item",
        )
    spelled = {name.casefold(): name for name in links.genres}
    names = [checks.text(name, "genre") for name in checks.several(genres, "genre")]
    credits = [credit for job, given in people.items() for credit in _credits(links, given, job)]
    return PutItem(
        item,
        checks.optional_text(title, "title"),
        checks.year(year),
        sorted({spelled.setdefault(name.casefold(), name) for name in names}),
        list(dict.fromkeys(credits)),
        None if index is None else catalogue.imdb_ids[index],
        None if index is None else catalogue.tmdb_ids[index],
    )


def _check_takes_interactions(snapshot: Snapshot) -> None:
    """Where everything has a rating, a missing one was most likely forgotten.

    One star does not show that: it may be a shop's first event.
    """
    ratings = snapshot.ratings
    if snapshot.settings.scale and ratings.count != 1 and not np.isnan(ratings.levels).any():
        raise InputError(f"A rating must be a number from {snapshot.scale}, not None.", "rating")


def _stored_ratings(snapshot: Snapshot) -> Any:
    matrix = snapshot.ratings.matrix
    codes = [matrix.by_item.values_of(item) for item in range(len(matrix.by_item.start))]
    ratings = matrix.levels[np.concatenate(codes)]
    return ratings[~np.isnan(ratings)]


def _checked_rows(snapshot: Snapshot, rows: Sequence[Any], scale: Scale | None) -> list[Rate]:
    rates, now = [], int(time.time())
    for number, row in enumerate(rows, 1):
        try:
            if isinstance(row, str) or not isinstance(row, Sequence) or len(row) not in (3, 4):
                raise InputError(f"Expected (user, item, rating), not {row!r}.", "ratings")
            user, item, rating, when = (*row, None)[:4]
            snapshot.item_index(item := as_id(item, "item"))
            user, rating = checks.new_id(user, "user"), checks.rating(rating, scale)
            timestamp = now if when is None else checks.timestamp(when)
        except InputError as error:
            place = f"Row {number}: " if len(rows) > 1 else ""
            raise InputError(f"{place}{error}", error.field) from None
        rates.append(Rate(user, item, rating, timestamp, is_dated=when is not None))
    return rates


def _credits(links: Links, people: str | Iterable[str], job: CreditJob) -> Iterator[Credit]:
    for person in checks.several(people, job):
        if links.people(person):
            _, person, name = links.feature(links.person_named(person)[0])
        else:
            name = checks.new_id(person, job)
        yield Credit(person, name, job)
