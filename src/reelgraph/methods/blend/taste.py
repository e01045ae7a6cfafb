"""The numbers that say how a history and the statistics of pairs become a score."""

from typing import NamedTuple


class Taste(NamedTuple):
    """edge(i, j) = exp(`level`) × the product of some factors, each raised to its power here.

    The defaults are the starting values. The factors of a pair are defined in
    `kernels/factors.py`, and the others in `statistics.py`.
    """

    # How my items are weighed: see `weigh_sources`.
    half_life: float = 4.0
    lasting: float = 0.25
    faint_praise: float = 0.0

    # Factors of the pair. All the evidence together: with the regression's objections, and
    # without them. `source_evidence` is how much of the first i has for all items together.
    support: float = 1.0
    breadth: float = 0.0
    source_evidence: float = 0.0
    # How often j came right after i, soon after it, shortly before it, and anywhere near it.
    right_after: float = 0.0
    soon_after: float = 0.0
    before: float = 0.0
    together: float = 0.0
    # The last of these again: with busy users counting less, and with near pairs counting more.
    together_when_choosy: float = 0.0
    walk: float = 0.0
    # Links through third items.
    two_steps: float = 0.0
    same_neighbors: float = 0.0
    regression_for: float = 0.0
    regression_against: float = 0.0
    # Attributes. `agreement` is low where few raters back a pair whose groups differ.
    rare_links: float = 0.15
    groups: float = 1.0
    years: float = 1.0
    agreement: float = 1.0
    # How much busier one item's raters are than the other's.
    audience_gap: float = 0.0
    # What is added to four of these powers for each unit of the two items' fame, which is the
    # logarithm of their raters against those of a usual item. The last is for fame times fame.
    breadth_by_fame: float = 0.0
    together_by_fame: float = 0.0
    rare_links_by_fame: float = 0.0
    groups_by_fame: float = 0.0
    both_famous: float = 0.0

    # Factors of the source, i. An item is late if users come to it late in their timelines.
    source_raters: float = -0.1
    source_certainty: float = 1.0
    source_lateness: float = 0.0

    # Factors of the target, j: see `Statistics`.
    raters: float = 0.05
    newest: float = 0.0
    centrality: float = 0.0
    audience: float = 0.0
    lateness: float = 0.0
    liking: float = 0.0
    exposure: float = -0.3

    level: float = -1.3


# Where each kind of number lies in a `Taste`.
_at = Taste._fields.index
OF_HISTORY = slice(_at("support"))
OF_PAIR = slice(_at("support"), _at("source_raters"))
OF_SOURCE = slice(_at("source_raters"), _at("raters"))
OF_TARGET = slice(_at("raters"), _at("level"))
