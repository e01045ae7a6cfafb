// Labelled inputs, and those among them whose value lives in the address.

import { h } from "../dom.js";
import { param, setParams } from "../route.js";

const TYPING_PAUSE_MS = 120;
const EXAMPLES = { where: "brand=Acme, price<20", boost: "brand=Acme:1.5" };

export const field = (label, input, help = null) =>
  h("label", { class: "field" }, h("span", {}, label), input, help && h("small", {}, help));

/** `choices` are [value, text] pairs; the first has the empty value. */
export function choice(label, name, choices, changed, help = null) {
  const options = choices.map(([value, text]) =>
    h("option", { value, selected: value === param(name) }, text),
  );
  function onchange({ target }) {
    setParams({ [name]: target.value });
    changed();
  }
  return field(label, h("select", { "aria-label": label, onchange }, options), help);
}

/** The input for an option or a filter, as the service describes it. */
export function optionField(key, option, changed, preset = null) {
  const label = option.name.replaceAll("_", " ");
  if (option.kind === "switch") {
    const answers = [
      ["", "no"],
      ["true", "yes"],
    ];
    return choice(label, key, answers, changed, option.help);
  }
  if (!option.number && option.words.length) {
    const others = option.words
      .filter((word) => word !== option.default)
      .map((word) => [word, word]);
    return choice(label, key, [["", option.default], ...others], changed, option.help);
  }
  const example = EXAMPLES[option.name] ?? "one, another";
  const input = h("input", {
    type: option.number && !option.words.length ? "number" : "text",
    min: option.minimum,
    max: option.maximum,
    step: option.number === "integer" ? 1 : "any",
    value: param(key),
    placeholder: preset ?? option.default ?? (option.kind === "names" ? example : null),
    onchange() {
      setParams({ [key]: input.value.trim() });
      changed();
    },
  });
  return field(label, input, option.help);
}

export function searchBox(label, changed) {
  let timer;
  function oninput() {
    clearTimeout(timer);
    timer = setTimeout(changed, TYPING_PAUSE_MS);
  }
  const attributes = { type: "search", placeholder: label, "aria-label": label, maxlength: 200 };
  return h("input", { ...attributes, class: "search", autocomplete: "off", oninput });
}

/** A button that shows and hides `panel`. */
export function toggle(attributes, label, panel, changed = () => {}) {
  function onclick() {
    panel.hidden = !panel.hidden;
    button.ariaExpanded = !panel.hidden;
    changed(!panel.hidden);
  }
  const button = h(
    "button",
    { class: "toggle", "aria-expanded": `${!panel.hidden}`, onclick, ...attributes },
    label,
  );
  return button;
}
