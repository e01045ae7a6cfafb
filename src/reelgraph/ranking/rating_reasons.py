"""The parts of a predicted rating, put into words."""

import math

from reelgraph.domain.records import Reason
from reelgraph.methods.evidence import Part
from reelgraph.snapshot import Snapshot
from reelgraph.snapshot.history import History

# The kinds of reason that every prediction shows, before those of the rated items.
GENERAL_KINDS = ("standing", "level", "scale")
# A summary names a rated item only if it moves the prediction by this many stars.
_NOTABLE_STARS = 0.02


def rating_reason(snapshot: Snapshot, history: History, part: Part, place: int) -> Reason:
    """A standing has the bar for a dislike as its weight, or NaN if it is part of no warning."""
    source, weight, value, share = (column.item(place) for column in part[1:])
    if part.relation == "standing":
        text = f"People in general would rate it {_number(snapshot, value)}"
        if not math.isnan(weight):
            text += f", and for you a dislike is under {_number(snapshot, weight)}"
        return Reason("standing", None, None, share, f"{text}.", rating=value)
    if part.relation == "level":
        size, side = _number(snapshot, abs(value)), "higher" if value > 0 else "lower"
        how = f"{size} {side} than" if float(size) else "as high as"
        return Reason("level", None, None, share, f"You tend to rate {how} others do.")
    if part.relation == "bend":
        end = snapshot.scale.high if value < 0 else snapshot.scale.low
        return Reason("scale", None, None, share, f"The scale ends at {end:g}.")
    item, title = snapshot.catalogue.ids[source], snapshot.catalogue.titles[source]
    rating = history.ratings.item(history.items.searchsorted(source))
    text = (
        f"You rated {title} {rating:g}, {'higher' if weight > 0 else 'lower'} than expected, and"
        f" this appeals to {'the same' if value * weight >= 0 else 'another'} taste."
    )
    return Reason("item", item, title, share, text, weight, rating)


def rating_summary(snapshot: Snapshot, parts: list[Part]) -> str:
    """The prediction, and the rated item that does most to move it from the item's standing."""
    standing, is_warning = parts[0].values.item(), not math.isnan(parts[0].weights.item())
    rating = sum(float(part.values.sum()) for part in parts)
    text = f"You would rate it about {_number(snapshot, rating)}"
    if is_warning and rating >= parts[0].weights.item():
        return f"{text}, which is no dislike."
    text += f", and people in general {_number(snapshot, standing)}."
    sign, scale = -1 if is_warning or rating < standing else 1, snapshot.scale
    for _, sources, surprises, shares, _ in (p for p in parts if p.relation == "surprise"):
        # An item that is alike makes a plainer reason than one that is unlike.
        pulls = sign * shares * (sign * surprises > 0)
        if pulls.max() >= scale.from_stars(_NOTABLE_STARS) - scale.zero:
            title = snapshot.catalogue.titles[sources.item(pulls.argmax())]
            text += f" It is like {title}, which you rated {'high' if sign > 0 else 'low'}."
    return text


def _number(snapshot: Snapshot, rating: float) -> str:
    """To about a fiftieth of the scale."""
    low, high = snapshot.scale
    return f"{rating:.{max(math.ceil(math.log10(20 / (high - low))), 0)}f}"
