// What the service says about itself and its data.

import { get } from "./api.js";

export const about = { stats: null, genres: [], methods: [], filters: [], defaultMethod: null };

export async function loadAbout() {
  const [stats, { genres }, methods] = await Promise.all([
    get("stats"),
    get("genres"),
    get("methods"),
  ]);
  Object.assign(about, { ...methods, stats, genres, defaultMethod: methods.default });
}

export const methodNamed = (name) =>
  about.methods.find((method) => method.name === (name || about.defaultMethod));

/** Whether the attribute of this name links to nodes that items share. */
export const isRelation = (name) =>
  about.stats.attributes.some((each) => each.name === name && each.kind === "link");

/** Null on data of plain interactions. A database with no ratings yet takes five stars. */
export const scale = () => about.stats.scale ?? (about.stats.ratings ? null : { low: 0, high: 5 });
