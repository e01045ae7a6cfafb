// What surrounds every view: the name, the tabs, who is asking, and what the data is.

import { about } from "../about.js";
import { sharedValues } from "../asker.js";
import { fill, h } from "../dom.js";
import { count } from "../format.js";
import { currentRoute, href, hrefWith } from "../route.js";
import { copy } from "./clipboard.js";
import { openSwitcher } from "./switcher.js";
import { themeButton } from "./theme.js";

const TABS = {
  "": "For you",
  compare: "Compare",
  avoid: "Avoid",
  people: "People",
  ratings: "Ratings",
};

/** Without an asker, as while loading or after an error, only what needs none is drawn. */
export function drawFrame(asker = null) {
  const start = asker ? href("") : "#/";
  const logo = h("img", { src: "static/icon.svg", alt: "", width: 26, height: 26 });
  fill(
    document.getElementById("masthead"),
    h(
      "div",
      { class: "brand" },
      h("a", { href: start }, logo, "Reelgraph"),
      about.stats && badges(about.stats),
    ),
    asker && h("nav", { "aria-label": "Views" }, Object.entries(TABS).map(tab)),
    about.stats &&
      h(
        "button",
        { class: "button asker", "aria-haspopup": "dialog", onclick: openSwitcher },
        h("span", {}, asker?.name ?? "Choose a user"),
      ),
  );
  fill(
    document.getElementById("colophon"),
    h("p", {}, about.stats && totals(about.stats)),
    about.stats?.learned && h("p", { class: "learned" }, about.stats.learned.text),
    asker && shareButton(asker),
    themeButton(),
    h("a", { href: "openapi.json" }, "API"),
  );
}

const tab = ([view, label]) =>
  h("a", { href: href(view), "aria-current": view === currentRoute().view && "page" }, label);

const badges = ({ synthetic, read_only }) => [
  synthetic &&
    h(
      "span",
      { class: "badge", title: "The sample's users and ratings are generated." },
      "synthetic ratings",
    ),
  read_only &&
    h("span", { class: "badge", title: "Guests can still rate; nothing is stored." }, "read-only"),
];

const totals = ({ items, users, ratings, synthetic }) =>
  `${count(items, "film")}, ${count(users, "user")} and ${count(ratings, synthetic ? "synthetic rating" : "rating")}.`;

function shareButton(asker) {
  const link = () => new URL(hrefWith(sharedValues(asker)), location).href;
  const title = asker.user ? null : "The link holds your ratings.";
  return h(
    "button",
    { class: "plain", title, onclick: ({ target }) => copy(link(), target) },
    "Copy a link to this view",
  );
}
