// One film: its facts, the films like it, and the graph around it.

import { isRelation, scale } from "../about.js";
import { get, path } from "../api.js";
import { h } from "../dom.js";
import { count, number } from "../format.js";
import { choice } from "../parts/controls.js";
import { filmList, filmName } from "../parts/films.js";
import { nodeHref } from "../parts/filters.js";
import { graph, personHref } from "../parts/graph.js";
import { facts, lead } from "../parts/lead.js";
import { ratingControl } from "../parts/stars.js";
import { empty, region } from "../parts/states.js";
import { href, param } from "../route.js";

const [CAST, TAGS, SIMILAR] = [6, 8, 8];
// Each depth's number of paths: about a screenful.
const PATHS = { 1: 20, 2: 36 };
// An item has these relations as fields too, and they are shown from there.
const FILM_RELATIONS = ["genre", "director", "actor", "tag"];

export async function film(asker, id) {
  const item = await get(path`items/${id}`);
  const mean = item.mean_rating !== null && `, ${number(item.mean_rating)} on average`;
  const people = (job) =>
    item.credits
      .filter((credit) => credit.job === job)
      .map(({ person, name }) => h("a", { href: personHref(person, name) }, name));
  return [
    lead(
      filmName(item.title),
      scale() ? count(item.ratings, "rating") : `Chosen by ${count(item.ratings, "user")}`,
      mean,
      ".",
      item.hidden && " It is hidden from every list.",
    ),
    h(
      "div",
      { class: "overview" },
      facts({
        [asker.user ? asker.name : "Your rating"]: [ratingControl(asker, item)].filter(Boolean),
        Genres: item.genres.map((genre) => h("a", { href: href("", { genre }) }, genre)),
        "Directed by": people("director"),
        Starring: people("actor").slice(0, CAST),
        Tags: item.tags.slice(0, TAGS),
        ...otherAttributes(item),
      }),
    ),
    h("div", { class: "split reversed" }, around(item), similar(asker, id)),
  ];
}

function otherAttributes({ attributes }) {
  const shown = (name, value) =>
    isRelation(name) ? h("a", { href: nodeHref(name, value) }, value) : `${value}`;
  const others = Object.entries(attributes).filter(([name]) => !FILM_RELATIONS.includes(name));
  return Object.fromEntries(
    others.map(([name, values]) => [name, [values].flat().map((value) => shown(name, value))]),
  );
}

function similar(asker, id) {
  const list = region(async () => {
    const { items, note } = await get(path`items/${id}/similar`, { n: SIMILAR, by: param("by") });
    return items.length ? filmList(asker, items) : empty(note ?? "Nothing is like it yet.");
  });
  const by = choice(
    "By",
    "by",
    [
      ["", "Ratings"],
      ["content", "Content"],
    ],
    list.refresh,
  );
  return h(
    "section",
    { class: "card" },
    h("header", { class: "titled" }, h("h2", {}, "Similar films"), by),
    list,
  );
}

function around({ item, attributes }) {
  const heading = h("h2", {}, "In the graph");
  const relations = Object.keys(attributes).filter((name) => name !== "tag" && isRelation(name));
  if (!relations.length) return h("section", {}, heading, empty("It has no links in the database."));
  const picture = graph((size) => {
    const depth = param("depth") === "2" ? 2 : 1;
    return get(path`items/${item}/graph`, { ...size, depth, limit: PATHS[depth] });
  });
  const depths = [
    ["", "Its links"],
    ["2", "Where they lead too"],
  ];
  const depth = relations.some((name) => name !== "genre") && choice("Show", "depth", depths, picture.refresh);
  return h("section", {}, h("header", { class: "titled" }, heading, depth), picture);
}
