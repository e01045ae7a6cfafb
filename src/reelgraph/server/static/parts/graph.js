// Shows a drawing that the service made, with its nodes as links.

import { isRelation } from "../about.js";
import { path } from "../api.js";
import { h, svg } from "../dom.js";
import { href } from "../route.js";
import { nodeHref } from "./filters.js";
import { region } from "./states.js";

const COMPACT_BELOW_PX = 620;
// Smaller than this, text is too small to read, and the figure scrolls instead.
const SMALLEST_SCALE = 0.78;

export const personHref = (person, name) => href("", { person, name });

const DESTINATIONS = {
  item: ({ id }) => href(path`items/${id}`),
  user: ({ id }) => href(path`users/${id}`),
  genre: ({ id }) => href("", { genre: id }),
  actor: ({ id, name }) => personHref(id, name),
  director: ({ id, name }) => personHref(id, name),
};

function destination(node) {
  if (Object.hasOwn(DESTINATIONS, node.kind)) return DESTINATIONS[node.kind](node);
  return node.id !== null && isRelation(node.kind) && nodeHref(node.kind, node.id);
}

/** `load` gets the query that picks a drawing for the room there is. */
export function graph(load) {
  const area = region(async () =>
    figure(await load({ compact: area.clientWidth < COMPACT_BELOW_PX })),
  );
  return area;
}

function figure(drawing) {
  const picture = new DOMParser().parseFromString(drawing.svg, "image/svg+xml").documentElement;
  picture.style.minWidth = `${picture.getAttribute("width") * SMALLEST_SCALE}px`;
  for (const group of picture.querySelectorAll(".node")) {
    const address = destination(drawing.nodes[group.dataset.place]);
    if (address) group.replaceChildren(svg("a", { href: address }, [...group.childNodes]));
  }
  const follow = ({ target }) => highlight(picture, target.closest(".node")?.dataset.place);
  const leave = () => highlight(picture);
  const listeners = {
    onpointerover: follow,
    onfocusin: follow,
    onpointerleave: leave,
    onfocusout: leave,
  };
  return h("figure", { class: "graph", ...listeners }, picture);
}

function highlight(picture, place) {
  picture.classList.toggle("following", place !== undefined);
  for (const { classList, dataset } of picture.querySelectorAll(".edge")) {
    classList.toggle("followed", dataset.source === place || dataset.target === place);
  }
}
