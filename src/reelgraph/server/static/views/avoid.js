// The films to stay away from.

import { h } from "../dom.js";
import { filterForm } from "../parts/filters.js";
import { lackOfStars } from "../parts/lacking.js";
import { lead } from "../parts/lead.js";
import { methodForm } from "../parts/method-form.js";
import { ranking } from "../parts/ranking.js";

export const avoid = (asker) =>
  h(
    "div",
    { class: "column warnings" },
    lead(
      "Films to avoid",
      "Well-known films that you are likely to dislike, worst first.",
    ),
    lackOfStars(asker) ?? warnings(asker),
  );

function warnings(asker) {
  const refresh = () => list.refresh();
  const method = methodForm(asker, "avoid", refresh, { fixed: "avoid", ...filterForm(refresh) });
  const list = ranking(asker, method.query);
  return [method, list];
}
