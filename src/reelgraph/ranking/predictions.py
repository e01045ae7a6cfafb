"""Predicted ratings for given items, as records."""

import math
import time
from itertools import repeat
from typing import Any

import numpy as np

from reelgraph.domain.errors import InputError, UnknownItemError
from reelgraph.domain.records import Prediction
from reelgraph.domain.results import Results
from reelgraph.methods.prediction import Predicted, model_of
from reelgraph.ranking.request import listed_ids
from reelgraph.snapshot import Snapshot
from reelgraph.snapshot.history import History


def predict(snapshot: Snapshot, history: History, given: object) -> Results[Prediction]:
    if given is None:
        raise InputError("Give the items to predict a rating for.", "items")
    ids, catalogue = listed_ids(given, "items"), snapshot.catalogue
    items: list[Any] = catalogue.ids.find_all(ids)
    try:
        indexes = np.fromiter(items, np.uint32, len(items))
    except TypeError:
        raise UnknownItemError(ids[items.index(None)]) from None
    found = model_of(snapshot).predict(history, indexes, snapshot.scale)
    fields = zip(ids, catalogue.titles.take(items), *found.tolist(), strict=True)
    results = Results(Prediction, map(tuple.__new__, repeat(Prediction), fields))
    results.method, results.table_age = Predicted.name, time.time() - snapshot.projection.made_at
    if all(map(math.isnan, history.ratings)):
        results.note = "There are no ratings to go by, so these are what people in general give."
    return results
