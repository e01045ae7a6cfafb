"""Working out the mapping of a graph from its labels, edges and properties."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

from reelgraph.domain import films
from reelgraph.domain.attributes import FIELDS, MAX_NAME_LENGTH, name_key
from reelgraph.domain.events import INTERACTION, RATING, usual_reading
from reelgraph.domain.profile import graph_names, property_name
from reelgraph.stores.bolt import survey
from reelgraph.stores.bolt.connection import Run
from reelgraph.stores.bolt.mapping import (
    EVENT,
    NONE,
    OWN_SCHEMA,
    GraphMapping,
    quote,
    read_mapping,
)
from reelgraph.stores.bolt.metadata import Earlier, all_metadata
from reelgraph.stores.bolt.properties import as_rating, as_seconds, as_whole
from reelgraph.stores.bolt.survey import Neighbors, Property, Shape

# Patterns for the keys of names, so `orderid` finds `order_id` and `orderId`. The first one wins.
_USERS = "user|customer|client|member|shopper|buyer|reader|viewer|listener|player|visitor|person"
_ITEMS = (
    "item|product|article|movie|film|book|song|track|album|artist|game|video|show|serie|post"
    "|course|recipe|restaurant|business|place|listing"
)
# A user's edge to one of these leads to no item, but to a step on the way to it.
_STEPS = "order|cart|basket|invoice|purchase|transaction|session|review|rating|event"
_OTHER_IDS = "sku|isbn.*|asin|ean|uuid|uid|key|code|username|login|tmdbid|.+(id|no|number)|email"
_NAMES = "name|title|displayname|fullname|.+name|label"
_USER_NAMES = "name|displayname|fullname|username"
_TITLES = "title|name|.+title|.+name|label"
_YEARS = "year|released|published|.+year"
_RATINGS = "rating|stars?|.+rating"
_RATING_EDGES = r"rat(e[ds]?|ing)|review|scor"
_TIMES = "timestamp|time|ts|at|datetime|date|when|createdat|.+(timestamp|time|date|at|on)"
_EVENT_PROPERTIES = {
    "value": "value|quantity|qty|count|.+count|plays|times|weight|amount",
    "session": "session(id)?|(order|invoice|basket|cart|transaction)(id|no|number)?",
    "id": "eventid|uuid",
}
# A smaller number is a duration or a count: it would be a time before March 1973.
_EARLIEST_TIME = 10**8

# A few nodes may lack an id, or share one.
_LEAST_SHARE_OF_IDS = 0.9

_Properties = Mapping[str, Property]


class Inferred(NamedTuple):
    """If there is a `doubt`, the mapping is only a guess, for the user to confirm.

    `is_likely` says that the graph does hold feedback, and is not merely unrelated data.
    """

    mapping: GraphMapping
    doubt: str | None = None
    is_likely: bool = True
    # The database's last commit before it was looked at, if the outcome may be used again.
    commit: str = ""

    def question(self) -> str:
        if not self.doubt:
            return "Say with --mapping which to use, such as rating_type=LIKES."
        return (
            f"It is not clear how to read this graph: {self.doubt}. Here is a guess. Check it, save"
            " it as mapping.toml, and give --mapping mapping.toml. To keep apart from this data,"
            f" give --mapping reelgraph.\n\n{self.mapping}"
        )


class _Candidate(NamedTuple):
    """Labels that may be those of users and items. `merit` is compared, best last."""

    merit: tuple[int, ...]
    edges: int
    users: str
    items: str


def infer_mapping(run: Run, recall: Callable[[], GraphMapping | None]) -> Inferred:
    """`recall` may know the outcome already. A graph without feedback gets our own schema."""
    earlier = all_metadata(run)
    for each in earlier:
        if each.mapping:
            return Inferred(read_mapping(each.mapping))
    ours = next((each for each in earlier if each.pattern == OWN_SCHEMA.pattern), None)
    if ours and not ours.metadata.guest:
        return Inferred(OWN_SCHEMA)
    if recalled := recall():
        return Inferred(recalled)
    found = _Inference(run, earlier).result()
    is_other = found.doubt or found.mapping.pattern != OWN_SCHEMA.pattern
    return Inferred(OWN_SCHEMA) if ours and is_other else found


class _Inference:
    def __init__(self, run: Run, earlier: Sequence[Earlier]) -> None:
        self._run, self._doubts = run, list[str]()
        self._sample = cache(partial(survey.sample_properties, run))
        self._label_sets = survey.label_sets(run)
        # What Reelgraph itself has added must not change the outcome.
        self._own_types = {graph_names(n).type for e in earlier for n in e.metadata.relations}
        self._own_keys = {property_name(n) for each in earlier for n in each.metadata.properties}

    def result(self) -> Inferred:
        candidates = self._candidates()
        if not candidates:
            return Inferred(OWN_SCHEMA)
        best, is_likely = candidates[0], bool(candidates[0].merit[0])
        if not is_likely:
            self._doubts.append("no edge is named like a rating or an event from user to item")
        for other in candidates[1:]:
            is_same = self._overlap(best.users, other.users) and self._overlap(
                best.items, other.items
            )
            if is_likely and other.merit == best.merit and not is_same:
                self._doubts.append(
                    f":{other.users} and :{other.items} may also be users and items"
                )
        users, items = best.users, best.items
        neighbors = survey.neighbors_of(self._run, items)
        of_items = {k: v for k, v in self._of_nodes(items).items() if k not in self._own_keys}
        names = {
            "user_label": users,
            "user_id": self._sure_id(users),
            "user_name": _find(self._of_nodes(users), _USER_NAMES, _is_text),
            "item_label": items,
            "item_id": self._sure_id(items),
            "item_title": _find(of_items, _TITLES, _is_text),
            "item_year": _find(of_items, "year") or _find(of_items, _YEARS, _is_year),
            **self._feedback(users, items, neighbors),
            "relations": self._relations(users, items, neighbors),
        }
        mapping = read_mapping({key: name for key, name in names.items() if name})
        return Inferred(mapping, "; ".join(self._doubts) or None, is_likely)

    def _candidates(self) -> list[_Candidate]:
        shapes = defaultdict(list)
        for label in sorted(frozenset[str]().union(*self._label_sets)):
            for shape in survey.sample_shapes(self._run, label):
                if not (self._overlap(label, shape.target) or _film_relation(shape.type)):
                    shapes[label, shape.target].append(shape)
        found = [
            _Candidate(_merit(*labels, own), sum(shape.edges for shape in own), *labels)
            for labels, own in shapes.items()
        ]
        # Of two labels that most nodes share, the wider has more edges.
        found.sort(key=lambda each: each[:2], reverse=True)
        return [
            each
            for each in found
            if each.merit[0] or (self._ids(each.users) and self._ids(each.items))
        ]

    def _feedback(self, users: str, items: str, neighbors: Sequence[Neighbors]) -> dict[str, Any]:
        types = {each.type for each in neighbors if each.inward and users in each.labels}
        edges = {
            name: self._sample(f"(:{quote(users)})-[x:{quote(name)}]->(:{quote(items)})")
            for name in sorted(types)
            if not _film_relation(name) and name != EVENT
        }
        tagged = next((name for name, own in edges.items() if "tag" in own), None)
        edges.pop(tagged or "", None)
        ratings = {name: key for name, own in edges.items() if (key := _rating_key(name, own))}
        plain = (name for name in edges if name.lower() in ("rated", RATING, INTERACTION))
        rated = OWN_SCHEMA.rating_type
        rated = rated if rated in edges else next(iter([*ratings, *plain]), rated)
        if len(ratings) > 1 and rated != OWN_SCHEMA.rating_type:
            self._doubts.append(f"{' and '.join(ratings)} both seem to hold ratings")
        of_ratings = edges.pop(rated, {})
        key, time = ratings.get(rated), _time_key(of_ratings)
        if not key and (others := of_ratings.keys() - {time, *OWN_SCHEMA.event_edges[INTERACTION]}):
            self._doubts.append(f"{rated} has {', '.join(sorted(others))}, and no known rating")
            key = NONE
        events: dict[str, dict[str, str]] = {}
        for name, own in edges.items():
            keys = {
                part: _find(own, pattern, _is_id) for part, pattern in _EVENT_PROPERTIES.items()
            }
            event = " ".join(name.lower().split())
            while event in (*events, RATING, INTERACTION):
                event += "_"
            stated = {"type": name, "timestamp": _time_key(own), **keys}
            events[event] = {part: key for part, key in stated.items() if key}
        names = {"rating_type": rated, "rating_property": key, "timestamp_property": time}
        return {**names, "tag_type": tagged, "events": events}

    def _relations(
        self, users: str, items: str, neighbors: Sequence[Neighbors]
    ) -> dict[str, dict[str, Any]]:
        by_edge = defaultdict(list)
        for each in neighbors:
            # What others than users did, such as a guest's purchase, does not describe an item.
            is_event = each.inward and usual_reading(_words(each.type))
            is_apart = not (is_event or items in each.labels or users in each.labels)
            if (is_apart or _film_relation(each.type)) and each.type not in self._own_types:
                by_edge[each.type, each.inward].append(each)
        found: list[dict[str, Any]] = []
        for (edge_type, inward), groups in sorted(by_edge.items()):
            for label in self._covering_labels([each.labels for each in groups]):
                own = [each for each in groups if label in each.labels]
                many = sum(each.edges for each in own) > max(each.items for each in own)
                found.append({"type": edge_type, "label": label, "inward": inward, "many": many})
        people = {entry["label"] for entry in found if _film_relation(entry["type"])}
        named = []
        for entry in found:
            label, film_name = entry["label"], _film_relation(entry["type"])
            name = _find(self._of_nodes(label), _NAMES, _is_text)
            node = next(iter(self._ids(label)), None)
            # Items are filtered and described by a node's name. People may share one, so keep ids.
            if film_name and len(people) == 1 and node:
                named.append((film_name, entry | {"id": node, "name": name or "name"}))
            elif name or (node and not entry["inward"]):
                named.append((film_name or label.lower(), entry | {"id": name or node}))
        return _with_distinct_names(named)

    def _covering_labels(self, sets: Sequence[frozenset[str]]) -> list[str]:
        """Few labels, of which each set has one. Of those in equally many sets, the rarest."""
        labels: list[str] = []
        usual = {graph_names(relation.name).label for relation in films.RELATIONS}
        while sets:
            shares = Counter(label for each in sets for label in sorted(each))
            nodes = {n: sum(c for s, c in self._label_sets.items() if n in s) for n in shares}
            labels.append(min(shares, key=lambda n: (-shares[n], n not in usual, nodes[n], n)))
            sets = [each for each in sets if labels[-1] not in each]
        return labels

    def _ids(self, label: str) -> list[str]:
        """The likeliest properties to tell a label's nodes apart, best first."""
        own = self._of_nodes(label)
        for patterns in (f"id|{re.escape(name_key(label))}id", _OTHER_IDS, "name|title"):
            keys = [
                key
                for key in _matching(own, patterns, _is_id)
                if patterns != _OTHER_IDS or own[key].values == own[key].holders
            ]
            if keys:
                return sorted(keys, key=lambda key: -own[key].holders)
        return []

    def _sure_id(self, label: str) -> str | None:
        own, keys = self._of_nodes(label), self._ids(label)
        most = max((each.holders for each in own.values()), default=0)
        if not keys:
            self._doubts.append(f":{label} has no id among {', '.join(own) or 'its properties'}")
        elif keys[0] != "id" and (own[keys[0]].values < _LEAST_SHARE_OF_IDS * most):
            self._doubts.append(f"{keys[0]} does not tell all :{label} nodes apart")
        return next(iter(keys), None)

    def _of_nodes(self, label: str) -> _Properties:
        return self._sample(f"(x:{quote(label)})")

    def _overlap(self, label: str, other: str) -> bool:
        return any(label in labels and other in labels for labels in self._label_sets)


def _merit(users: str, items: str, shapes: Collection[Shape]) -> tuple[int, ...]:
    """Whether the edges are feedback, whether in our own names, and how well the labels fit."""
    has_ratings = any(re.fullmatch(_RATINGS, name_key(k)) for shape in shapes for k in shape.keys)
    types = {shape.type for shape in shapes}
    has_events = EVENT in types or any(usual_reading(_words(name)) for name in types)
    is_user, is_item = _is_one_of(users, _USERS), _is_one_of(items, _ITEMS)
    is_feedback = has_ratings or (has_events and (is_user or is_item))
    is_feedback &= not (_is_one_of(users, _STEPS) or _is_one_of(items, _STEPS))
    own = OWN_SCHEMA
    is_ours = (users, items) == (own.user_label, own.item_label) and own.rating_type in types
    return is_feedback, is_ours, is_user + is_item


def _with_distinct_names(named: Sequence[tuple[str, dict[str, Any]]]) -> dict[str, dict[str, Any]]:
    """Where a name is taken or wanted twice, the edge's type takes its place."""
    wanted, taken = (
        Counter(name_key(name) for name, _ in named),
        {"", "item", *map(name_key, FIELDS)},
    )
    relations = {}
    for usual, entry in named:
        by_type = entry["type"].lower()
        names = [usual] * (wanted[name_key(usual)] == 1) + [by_type, f"{by_type}_{usual}"]
        for name in names:
            if name_key(name) not in taken and len(name) <= MAX_NAME_LENGTH:
                taken.add(name_key(name))
                relations[name] = entry
                break
    # Those that are read anyway need no entry.
    always = {relation.name: graph_names(relation.name) for relation in films.RELATIONS}
    return {
        name: entry | {"many": entry["many"] and name not in always}
        for name, entry in relations.items()
        if name not in always
        or always[name]._replace(**{k: v for k, v in entry.items() if k != "many"}) != always[name]
    }


def _film_relation(edge_type: str) -> str | None:
    """The relation of people that an edge of this type stands for."""
    key = name_key(edge_type)
    return next((job for job in films.JOBS if name_key(graph_names(job).type) == key), None)


def _rating_key(edge_type: str, own: _Properties) -> str | None:
    is_named = re.search(rf"\b({_RATING_EDGES})", _words(edge_type))
    patterns = f"{_RATINGS}|score|rate|grade|value" if is_named else _RATINGS
    return _find(own, RATING) or _find(own, patterns, _is_number)


def _time_key(own: _Properties) -> str | None:
    def is_time(value: Any) -> bool:
        seconds = as_seconds(value)
        return seconds is not None and (seconds >= _EARLIEST_TIME or not _is_number(value))

    dated = _find(own, ".+", lambda value: is_time(value) and not _is_number(value))
    return _find(own, "timestamp") or _find(own, _TIMES, is_time) or dated


def _matching(own: _Properties, patterns: str, fits: Callable[[Any], bool]) -> list[str]:
    """The properties whose names match and whose values fit, in the order of the patterns."""
    return [
        key
        for pattern in re.split(r"\|(?![^(]*\))", patterns)
        for key in own
        if re.fullmatch(pattern, name_key(key)) and fits(own[key].example)
    ]


def _find(
    own: _Properties, patterns: str, fits: Callable[[Any], bool] = lambda _: True
) -> str | None:
    return next(iter(_matching(own, patterns, fits)), None)


def _is_one_of(label: str, nouns: str) -> bool:
    return bool(re.search(rf"\b({nouns})s?$", _words(label)))


def _words(name: str) -> str:
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).strip().lower()


def _is_text(value: Any) -> bool:
    return isinstance(value, str)


def _is_id(value: Any) -> bool:
    return type(value) in (str, int, float)


def _is_number(value: Any) -> bool:
    return as_rating(value) is not None


def _is_year(value: Any) -> bool:
    return 1000 <= (as_whole(value) or 0) <= 9999
