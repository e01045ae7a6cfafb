// One user: what they like, and how their ratings sit beside the asker's.

import { scale } from "../about.js";
import { get, path } from "../api.js";
import { h } from "../dom.js";
import { count, date, number, userName } from "../format.js";
import { filmRow } from "../parts/films.js";
import { graph } from "../parts/graph.js";
import { facts, lead } from "../parts/lead.js";
import { scatter } from "../parts/scatter.js";
import { ratingBadge } from "../parts/stars.js";
import { empty, region } from "../parts/states.js";
import { homeOf } from "../route.js";

const LATEST = 8;
const DRAWN = 10;

export async function user(asker, id) {
  const profile = await get(path`users/${id}`);
  const name = userName(profile);
  const mean = profile.mean_rating !== null && `, ${number(profile.mean_rating)} on average`;
  const favourites = Object.entries(profile.favourites ?? {}).map(([relation, nodes]) => [
    `Favourite ${relation}`,
    nodes.map((each) => each.name),
  ]);
  const side = h(
    "section",
    { class: "card" },
    facts(Object.fromEntries(favourites)),
    h("h2", {}, scale() ? "Latest ratings" : "Latest choices"),
    region(() => latest(id)),
  );
  return [
    lead(
      name,
      scale() ? count(profile.ratings, "rating") : `Chose ${count(profile.ratings, "item")}`,
      mean,
      ". ",
      h("a", { href: homeOf(id) }, "See their recommendations"),
    ),
    id === asker.user
      ? h("div", { class: "column" }, side)
      : h(
          "div",
          { class: "split reversed" },
          region(() => inCommon(asker, id, name)),
          side,
        ),
  ];
}

async function latest(id) {
  const { items } = await get(path`users/${id}/ratings`, { n: LATEST });
  const row = (film) =>
    filmRow(film, film.timestamp === null ? null : date(film.timestamp), ratingBadge(film.rating));
  return items.length ? h("ul", { class: "rows" }, items.map(row)) : empty("None yet.");
}

async function inCommon(asker, id, name) {
  const route = path`comparisons/${id}`;
  const { items } = await asker.ask(route);
  const me = asker.user ? asker.name : "You";
  const heading = h(
    "h2",
    {},
    `${count(items.length, "film")} in common with ${asker.user ? me : "you"}`,
  );
  if (!items.length) return [heading, empty("Rate some of the same films to see where you agree.")];
  const rated = items.filter((film) => film.rating !== null && film.other_rating !== null);
  return [
    heading,
    scale() && rated.length > 0 && scatter(rated, me, name),
    graph((size) => asker.ask(`${route}/graph`, { ...size, limit: DRAWN })),
  ];
}
