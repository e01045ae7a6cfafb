// The users most and least like the asker.

import { methodNamed } from "../about.js";
import { path } from "../api.js";
import { fill, h } from "../dom.js";
import { count, hundredths, userName } from "../format.js";
import { choice } from "../parts/controls.js";
import { lackOfStars } from "../parts/lacking.js";
import { lead } from "../parts/lead.js";
import { methodField, optionValue } from "../parts/method-form.js";
import { empty, region } from "../parts/states.js";
import { href, param } from "../route.js";

const MEASURES = [
  ["", "Correlation (pearson)"],
  ["closest", "Distance (closest)"],
];

export function people(asker) {
  const title = lead(
    "People like you, and unlike you",
    "Measured on the films that you both rated. Open someone to see those films.",
  );
  const lacking = lackOfStars(asker);
  if (lacking) return [title, lacking];

  const method = () => (param("by") === "closest" ? "closest" : "pearson");
  const minShared = () => methodNamed(method()).options.find(({ name }) => name === "min_shared");

  const lists = [false, true].map((opposite) =>
    region(async () => {
      const query = {
        method: method(),
        opposite,
        min_shared: optionValue(asker, "by", minShared()),
      };
      const { users, note } = await asker.ask("neighbors", query);
      const largest = query.method === "pearson" ? 1 : Math.max(...users.map(({ score }) => score));
      return users.length
        ? h(
            "ul",
            { class: "rows" },
            users.map((user) => row(user, largest)),
          )
        : empty(note);
    }),
  );
  const refresh = () => lists.forEach((list) => list.refresh());
  const sharedField = () => methodField(asker, "by", minShared(), refresh);
  const shared = h("div", {}, sharedField());
  function switched() {
    fill(shared, sharedField());
    refresh();
  }
  return [
    title,
    h("div", { class: "toolbar ruled" }, choice("Measure", "by", MEASURES, switched), shared),
    h(
      "div",
      { class: "pair" },
      h("section", {}, h("h2", {}, "Similar taste"), lists[0]),
      h("section", { class: "warnings" }, h("h2", {}, "Opposite taste"), lists[1]),
    ),
  ];
}

function row(user, largest) {
  const bar = h("span", { class: "bar" });
  bar.style.setProperty("--share", Math.abs(user.score) / (largest || 1));
  const link = h("a", { class: "film", href: href(path`users/${user.user}`) }, userName(user));
  return h(
    "li",
    {},
    h("div", { class: "what" }, link, h("p", {}, `${count(user.shared, "film")} in common`)),
    bar,
    h("span", { class: "score" }, hundredths(user.score)),
  );
}
