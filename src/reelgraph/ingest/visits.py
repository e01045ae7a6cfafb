"""The history of a visitor, of whom nothing is stored."""

import math
import time
from collections.abc import Iterable, Mapping
from itertools import accumulate

from reelgraph.domain import checks, events
from reelgraph.domain.errors import InputError
from reelgraph.domain.records import FIVE_STARS, NO_TIME, Scale, as_id
from reelgraph.ingest.edits import EVENT_FIELDS, check_takes_interactions, event_value
from reelgraph.snapshot import Snapshot
from reelgraph.snapshot.history import NO_HISTORY, RATING, Edit, History, edit_history

MAX_HISTORY = 100_000

_FIELDS = {*EVENT_FIELDS, "rating", "title"}


def of_ratings(snapshot: Snapshot, ratings: object) -> History:
    """Ratings by item, in no order."""
    if not isinstance(ratings, Mapping):
        raise InputError("`ratings` must map item ids to ratings.", "ratings")
    edits = []
    for item, given in ratings.items():
        rating, index = (
            checks.rating(given, _scale(snapshot)),
            snapshot.item_index(as_id(item, "item")),
        )
        edits.append(_edit(snapshot, index, events.INTERACTION, None, rating))
    if None in ratings.values():
        check_takes_interactions(snapshot)
    return edit_history(NO_HISTORY, edits, snapshot.ratings.readings)


def of_history(snapshot: Snapshot, history: object, unknown: list[str]) -> History:
    """Ids or mappings, oldest first. The ids that no item has are added to `unknown`."""
    is_list = isinstance(history, Iterable) and not isinstance(history, str | bytes | Mapping)
    if not (is_list or checks.is_table(history)):
        raise InputError("`history` must be a list of item ids or mappings.", "history")

    def read(entry: object) -> Edit | None:
        entry = entry._asdict() if hasattr(entry, "_asdict") else entry
        given = entry if isinstance(entry, Mapping) else {"item": entry}
        checks.known(given, _FIELDS, "An entry of `history`")
        fields = {name: each for name, each in given.items() if not checks.is_blank(each)}
        item = as_id(given.get("item"), "item")
        event, value = events.event_type(fields.get("event")), event_value(fields.get("value"))
        rating = fields.get("rating", value if events.is_rating(event) else None)
        rating, when = checks.rating(rating, _scale(snapshot)), fields.get("timestamp")
        index = snapshot.catalogue.ids.find(item)
        if index is None:
            unknown.append(item)
            return None
        edit = _edit(snapshot, index, event, value, rating)
        return edit if when is None else edit._replace(time=checks.timestamp(when))

    entries = checks.rows_of(history, MAX_HISTORY, "history")
    edits = [edit for edit in checks.each_row(entries, read) if edit]
    times = _in_order([edit.time for edit in edits])
    # Of two ratings of an item the later counts.
    timed = sorted((Edit(*edit[:3], at) for edit, at in zip(edits, times, strict=True)), key=_time)
    return edit_history(NO_HISTORY, timed, snapshot.ratings.readings)


def _scale(snapshot: Snapshot) -> Scale:
    return snapshot.settings.scale or Scale(snapshot.scale.low, FIVE_STARS.high)


def _edit(
    snapshot: Snapshot, item: int, event: str, value: float | None, rating: float | None
) -> Edit:
    if rating is not None:
        return Edit(item, RATING, rating, NO_TIME)
    kind = snapshot.ratings.type_like(event, snapshot.settings.event_types)
    return Edit(item, kind, math.nan if value is None else value, NO_TIME)


def _in_order(times: list[int]) -> list[int]:
    """An entry without a time comes a second after the one before. With no times, they end now."""
    dated = next((place for place, each in enumerate(times) if each != NO_TIME), len(times))
    start = (times[dated] if dated < len(times) else int(time.time())) - dated - 1
    return [*accumulate(times, lambda last, at: last + 1 if at == NO_TIME else at, initial=start)][
        1:
    ]


def _time(edit: Edit) -> int:
    return edit.time
