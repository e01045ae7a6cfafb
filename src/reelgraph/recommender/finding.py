"""Items by title, and one person's ratings by title."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from reelgraph.domain import checks
from reelgraph.domain.errors import InputError
from reelgraph.domain.records import Id, Match, Scale
from reelgraph.domain.results import Results
from reelgraph.ingest.personal.matches import FileReport
from reelgraph.recommender.editing import Editing

if TYPE_CHECKING:
    from reelgraph.readers.times import DateOrder
    from reelgraph.search.titles import TitleIndexes


class Finding(Editing):
    def search(self, text: str = "", n: int = 10) -> Results[Match]:
        """Items by title, best fit first, and the most rated first among equals.

        Articles, accents, case, typos and an unfinished word are forgiven, and alternative titles
        count. With no text, these are the most rated items.
        """
        if not isinstance(text, str) or text.strip():
            checks.text(text, "text")
        n = checks.whole(n, "n", 1)
        found = Results(Match, self._titles.of(self._live.current()).search(text, n))
        if not found:
            found.note = f"No title is like {text!r}." if text.strip() else "There are no items."
        return found

    def find_item(self, title: str, year: int | None = None) -> Match:
        """The one item that a title surely names. The year may also end the title, in brackets.

        Raises `AmbiguousTitleError` with the candidates, or `NotFoundError` with suggestions.
        """
        title, year = checks.text(title, "title"), checks.year(year)
        return self._titles.of(self._live.current()).find(title, year)

    def rate_file(
        self,
        user: Id | None,
        source: Any,
        *,
        name: str | None = None,
        columns: Mapping[str, str | int | None] | None = None,
        scale: str | tuple[float, float] | None = None,
        dates: "DateOrder | None" = None,
        encoding: str | None = None,
        skip_bad_rows: bool = False,
        dry_run: bool = False,
    ) -> FileReport:
        """Store one person's ratings from a site's export or a typed list.

        `source` is a path, a data frame, or a file's bytes with its `name`. `scale` is the file's,
        where it is neither the site's nor the database's. `dates` is "day-first" or "month-first".
        `columns` names columns as in `import_data`, such as `{"title": "Film"}`.

        Rows that match no item, or several, are listed in the report and the rest are stored. A
        bad row stops everything, unless `skip_bad_rows`. A `dry_run` stores nothing, and needs no
        user.
        """
        from reelgraph.ingest.personal.report import match_table
        from reelgraph.ingest.personal.sites import open_table

        report = match_table(
            None if user is None and dry_run else checks.new_id(user, "user"),
            open_table(source, name, encoding),
            self._titles.of(self._live.current()),
            named=columns or {},
            scale=None if scale is None else Scale.of(scale),
            dates=dates,
            skip_bad_rows=skip_bad_rows,
        )
        if dry_run:
            return report
        rows = [(user, each.item, each.rating, each.timestamp) for each in report.ratings]
        return report._replace(stored=self.rate_many(rows))

    def load_sample(self) -> None:
        """Fill an empty database with well-known films and synthetic ratings.

        One that holds the sample already stays as it is. Any other is refused.
        """
        snapshot = self._live.current()
        if snapshot.settings.synthetic:
            return
        if len(snapshot.users) or len(snapshot.catalogue.ids):
            raise InputError(
                "This database holds data, and the sample's synthetic ratings must not mix with it."
                " Name a new file, such as sample.db.",
                "db",
            )
        from reelgraph import sample

        self._live.store.add(sample.dataset())
        self._live.refresh()

    @cached_property
    def _titles(self) -> "TitleIndexes":
        from reelgraph.search.titles import TitleIndexes

        return TitleIndexes()
