// Choosing a method and its options. The fields come from the service's list of methods.
// A form has a `slot`, under which the address keeps them: slot=pearson&slot.neighbors=30.

import { about, methodNamed } from "../about.js";
import { fill, h } from "../dom.js";
import { currentRoute, param, setParams } from "../route.js";
import { choice, optionField, toggle } from "./controls.js";
import { showCypher } from "./cypher.js";

const FEWEST_SHARED = 3;

/** A guest starts with a handful of ratings, too few to share the usual number with anyone. */
function presetFor(asker, option) {
  if (option.name !== "min_shared" || asker.user) return null;
  return Math.min(option.default, Math.max(FEWEST_SHARED, Math.floor(asker.ratings.size / 2)));
}

export const optionValue = (asker, slot, option) =>
  param(`${slot}.${option.name}`) ?? presetFor(asker, option);

export const methodField = (asker, slot, option, changed) =>
  optionField(
    `${slot}.${option.name}`,
    option,
    changed,
    presetFor(asker, option) ?? option.default ?? "automatic",
  );

/** `fixed` names the only method; `controls` go beside the choice, and `panel` below. Has `query()`. */
export function methodForm(asker, slot, changed, { fixed = null, controls = [], panel } = {}) {
  const name = () => fixed ?? param(slot);
  const options = () => methodNamed(name())?.options ?? [];
  const given = () => [...currentRoute().params.keys()].filter((key) => key.startsWith(`${slot}.`));
  const query = () => ({
    method: name(),
    ...Object.fromEntries(
      options().map((option) => [option.name, optionValue(asker, slot, option)]),
    ),
  });

  const summary = h("p", { class: "hint" });
  const fields = h("div", { class: "options", hidden: !given().length });
  const optionsButton = toggle({}, "Options", fields);
  const cypherButton = h(
    "button",
    { class: "plain", onclick: () => showCypher(asker, query()) },
    "Cypher",
  );

  function describe() {
    const method = methodNamed(name());
    fill(summary, method && !fixed && `${method.summary}.`);
    fill(
      fields,
      options().map((option) => methodField(asker, slot, option, changed)),
    );
    optionsButton.hidden = !options().length;
    cypherButton.hidden = !method?.cypher;
  }
  function switched() {
    setParams(Object.fromEntries(given().map((key) => [key, null])));
    describe();
    changed();
  }
  describe();

  const named = about.methods
    .filter((each) => !["avoid", "opposite"].includes(each.name))
    .map((each) => [each.name, each.name]);
  const select =
    !fixed &&
    choice("Method", slot, [["", `Default (${about.defaultMethod})`], ...named], switched);
  const bar = h("div", { class: "toolbar" }, select, controls, optionsButton, cypherButton);
  return Object.assign(h("div", { class: "method" }, bar, summary, panel, fields), { query });
}
