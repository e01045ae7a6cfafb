// The filters of a list. They come from the service, and the address keeps their values.

import { about } from "../about.js";
import { h } from "../dom.js";
import { href, param } from "../route.js";
import { choice, optionField, toggle } from "./controls.js";

// These two have controls of their own: a choice of the known genres, and links from pictures.
const OWN_CONTROL = ["genre", "person"];

// A field separates its values by commas, so a comma inside a value follows a backslash.
const valuesIn = (text) =>
  text?.match(/(\\.?|[^,\\])+/gs)?.map((value) => value.replaceAll("\\,", ",").trim());

export const filterValues = () =>
  Object.fromEntries(
    about.filters.map(({ name, kind }) => {
      const isList = kind === "names" && !OWN_CONTROL.includes(name);
      return [name, isList ? valuesIn(param(name)) : param(name)];
    }),
  );

/** The address of the list of items that link to a node. */
export function nodeHref(relation, name) {
  const escaped = (text) => text.replace(/[\\|,=!<>]/g, "\\$&");
  return href("", { where: `${escaped(relation)}=${escaped(name)}` });
}

/** The controls for a toolbar, and the panel of further fields that one of them opens. */
export function filterForm(changed) {
  const others = about.filters.filter(({ name }) => !OWN_CONTROL.includes(name));
  const panel = h(
    "div",
    { class: "options", hidden: !others.some(({ name }) => param(name)) },
    others.map((filter) => optionField(filter.name, filter, changed)),
  );
  const genres = about.genres.map((genre) => [genre, genre]);
  const genre = genres.length > 0 && choice("Genre", "genre", [["", "Any"], ...genres], changed);
  return { controls: [genre, toggle({}, "Filters", panel)], panel };
}
