// The query that defines a classic method.

import { about } from "../about.js";
import { get, path } from "../api.js";
import { h } from "../dom.js";
import { userName } from "../format.js";
import { copy } from "./clipboard.js";
import { openDialog } from "./dialog.js";
import { filterValues } from "./filters.js";
import { empty, region } from "./states.js";

export function showCypher(asker, query) {
  const content = region(async () => {
    // A guest is not in the graph, so the query is written for someone who is.
    const [subject] = asker.user ? [asker] : (await get("users", { n: 1 })).users;
    if (!subject) return empty("The query starts from a stored user, and there is none yet.");
    const filters = filterValues();
    const { cypher } = await get(path`users/${subject.user}/cypher`, { ...query, ...filters });
    return [
      h("p", {}, `The list for ${userName(subject)}, ready for Neo4j Browser or Memgraph Lab.`),
      h("pre", { tabindex: 0 }, h("code", {}, cypher)),
      h(
        "button",
        { class: "button", onclick: ({ target }) => copy(cypher, target) },
        "Copy the query",
      ),
    ];
  });
  openDialog(`${query.method || about.defaultMethod} in Cypher`, content).classList.add("wide");
}
