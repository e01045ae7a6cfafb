// Two methods side by side.

import { about } from "../about.js";
import { fill, h } from "../dom.js";
import { count } from "../format.js";
import { filterForm } from "../parts/filters.js";
import { lackOfRatings } from "../parts/lacking.js";
import { lead } from "../parts/lead.js";
import { methodForm } from "../parts/method-form.js";
import { ranking } from "../parts/ranking.js";
import { currentRoute, setParams } from "../route.js";

export const compare = (asker) => [
  lead(
    "Two methods, one taste",
    "The same ratings, read in two ways. Change a method or its options to see where they part.",
  ),
  lackOfRatings(asker) ?? sideBySide(asker),
];

function sideBySide(asker) {
  const { params } = currentRoute();
  if (!params.has("left") && !params.has("right")) {
    setParams({ right: about.defaultMethod === "paths" ? "pearson" : "paths" });
  }
  const overlap = h("p", { class: "overlap", role: "status" });

  function markOverlap() {
    const [left, right] = sides.map(({ list }) => [...list.querySelectorAll("[data-item]")]);
    for (const [rows, others] of [
      [left, right],
      [right, left],
    ]) {
      const items = new Set(others.map((row) => row.dataset.item));
      for (const row of rows) row.classList.toggle("both", items.has(row.dataset.item));
    }
    fill(
      overlap,
      `${count(left.filter((row) => row.matches(".both")).length, "film")} on both lists`,
    );
  }

  const sides = ["left", "right"].map((slot) => {
    const method = methodForm(asker, slot, () => list.refresh());
    const list = ranking(asker, method.query, { openKey: `why-${slot}`, shown: markOverlap });
    return { list, section: h("section", { "aria-label": `The ${slot} method` }, method, list) };
  });
  const { controls, panel } = filterForm(() => sides.forEach(({ list }) => list.refresh()));
  return [
    h("div", { class: "toolbar ruled" }, controls, overlap),
    panel,
    h(
      "div",
      { class: "pair" },
      sides.map(({ section }) => section),
    ),
  ];
}
