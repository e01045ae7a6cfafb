// Rate on one side, and watch the list change on the other.

import { about, scale } from "../about.js";
import { fill, h, live } from "../dom.js";
import { count } from "../format.js";
import { filterForm } from "../parts/filters.js";
import { finder } from "../parts/finder.js";
import { lead } from "../parts/lead.js";
import { methodForm } from "../parts/method-form.js";
import { ranking } from "../parts/ranking.js";
import { openNewUser, openSwitcher } from "../parts/switcher.js";
import { openUpload } from "../parts/upload.js";
import { href, hrefWith, param } from "../route.js";

export function home(asker) {
  const refresh = () => list.refresh();
  const { controls, panel } = filterForm(refresh);
  const method = methodForm(asker, "method", refresh, {
    controls: [...controls, personFilter()],
    panel,
  });
  const list = ranking(asker, method.query);
  const title = () => (asker.ratings.size ? "Watch next" : "Popular now, until you rate something");
  const heading = live(h("h2", {}, title()), () => fill(heading, title()));
  return [
    introduction(asker),
    h(
      "div",
      { class: "split" },
      h("section", { class: "card" }, h("h2", {}, sideTitle(asker)), finder(asker), tally(asker)),
      h("section", { "aria-label": "Recommendations" }, heading, method, list),
    ),
  ];
}

function sideTitle(asker) {
  if (!asker.canRate) return "Find a film";
  return scale() ? "Rate what you have seen" : "Mark what you have seen";
}

const inline = (text, onclick) => h("button", { class: "inline", onclick }, text);

function introduction(asker) {
  const asGuest = h("a", { href: "#/" }, "Rate as a guest");
  if (asker.user) {
    const terms = asker.canRate
      ? "What you rate here is stored as this user’s, and counts at once."
      : ["This service is read-only. ", asGuest, " to see a list change."];
    return lead(`For ${asker.name}`, terms);
  }
  if (!asker.canRate)
    return lead(
      "For a shared taste",
      "These ratings came with the link. ",
      asGuest,
      " to get your own list.",
    );
  return lead(
    ["Rate a film. Watch the list change. ", h("em", {}, "See why.")],
    "Every recommendation is a set of paths from you, through a graph of films and the people who rated them. You can also ",
    inline("drop in a Letterboxd or IMDb export", () => openUpload()),
    " or ",
    inline("pick a user", openSwitcher),
    ".",
  );
}

function tally(asker) {
  const canSave = !asker.user && asker.canRate && !about.stats.read_only;
  const text = () =>
    asker.ratings.size > 0 && [
      h("a", { href: href("ratings") }, count(asker.ratings.size, "rating")),
      canSave && [" in this browser. ", inline("Save as a user", openNewUser)],
    ];
  const line = live(h("p", { class: "tally" }, text()), () => fill(line, text()));
  return line;
}

function personFilter() {
  if (!param("person")) return null;
  const label = `With ${param("name") ?? param("person")}`;
  const attributes = {
    href: hrefWith({ person: null, name: null }),
    "aria-label": `${label}: remove this filter`,
  };
  return h("a", { class: "chip", ...attributes }, `${label} ×`);
}
