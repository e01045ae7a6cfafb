// A ranked list that follows every rating, shows what moved, and opens into its reasons.

import { fill, h, live } from "../dom.js";
import { sentence } from "../format.js";
import { fitting, guestRatings, keepGuestRatings } from "../guest.js";
import { go, param, setParams } from "../route.js";
import { toggle } from "./controls.js";
import { explanation } from "./explanation.js";
import { filmLink } from "./films.js";
import { ratingControl } from "./stars.js";
import { filterValues } from "./filters.js";
import { empty, region } from "./states.js";

const PAGE = 10;
const LONGEST = 100;

/**
 * `query()` gives the method and its options. The address keeps the opened film under `openKey`.
 * `shown` is called whenever the list has been drawn.
 */
export function ranking(asker, query, { openKey = "why", shown = () => {} } = {}) {
  let n = PAGE;
  let places = new Map();
  let placesBeforeRating = null;

  async function build() {
    const methodQuery = query();
    const filters = filterValues();
    const before = placesBeforeRating;
    placesBeforeRating = null;
    const { items, note } = await asker.ask("recommendations", {
      ...methodQuery,
      ...filters,
      n,
      why: true,
    });
    places = new Map(items.map(({ item }, place) => [item, place]));
    if (!items.length) return empty(note);
    // A boost is part of the score, so the picture of that score needs it too.
    const scoring = { ...methodQuery, boost: filters.boost };
    const rows = items.map((film, place) =>
      row(asker, film, movement(before, film, place), scoring, openKey),
    );
    // With nothing rated, the heading already says what a note without filters would.
    const isNoteDue = asker.ratings.size > 0 || filters.where || filters.among || filters.boost;
    return [
      note && isNoteDue && h("p", { class: "notice" }, sentence(note)),
      note?.includes("`history`") && tidyUp(asker),
      h("ol", { class: "ranking" }, rows),
      items.length === n &&
        n < LONGEST &&
        h("button", { class: "plain more", "data-key": "more", onclick: more }, "Show more"),
    ];
  }

  function more() {
    n += PAGE;
    area.refresh();
  }

  const area = region(build, ({ field }) => field?.startsWith("rating") && tidyUp(asker));
  new MutationObserver(shown).observe(area, { childList: true });
  return live(area, () => {
    placesBeforeRating = places;
    area.refresh();
  });
}

/** A guest's rating can outlive its film, or its scale. */
function tidyUp(asker) {
  async function onclick() {
    keepGuestRatings(await fitting(guestRatings()));
    go(location.hash || "#/");
  }
  return (
    !asker.user &&
    asker.canRate &&
    h("button", { class: "button", onclick }, "Drop the ratings that no longer fit")
  );
}

function movement(before, { item }, place) {
  if (!before) return null;
  if (!before.has(item)) return h("span", { class: "moved new" }, "new");
  const climb = before.get(item) - place;
  return climb > 0 && h("span", { class: "moved" }, `up ${climb}`);
}

function row(asker, film, moved, methodQuery, openKey) {
  const panel = h("div", { class: "explanation", hidden: param(openKey) !== film.item });
  const draw = (open) => fill(panel, open && explanation(asker, film, methodQuery));
  const why = toggle({ "aria-label": `Why ${film.title}?` }, "Why?", panel, (open) => {
    if (open || param(openKey) === film.item) setParams({ [openKey]: open ? film.item : null });
    draw(open);
  });
  draw(!panel.hidden);
  return h(
    "li",
    { "data-item": film.item },
    h("div", { class: "what" }, filmLink(film), moved && [" ", moved], h("p", {}, film.why)),
    h("div", { class: "actions" }, ratingControl(asker, film), why),
    panel,
  );
}
