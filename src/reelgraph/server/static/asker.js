// Whose taste the page shows: a stored user, a guest, or a guest whose link was shared.
// Each has `ratings`, a Map from item to {item, title, rating}, newest first.

import { about } from "./about.js";
import { get, path, send } from "./api.js";
import { userName } from "./format.js";
import { findShelf, guestRatings, keepGuestRatings } from "./guest.js";

const byItem = (ratings) => new Map(ratings.map((each) => [each.item, each]));

class Asker {
  user = null;
  #writes = Promise.resolve();

  constructor(name, ratings, canRate) {
    Object.assign(this, { name, ratings: byItem(ratings), canRate });
  }

  latest() {
    return [...this.ratings.values()];
  }

  /** A plain interaction is rated null; undefined takes a rating back. Kept in the order made. */
  rate({ item, title }, rating) {
    const write = this.#writes.then(async () => {
      const others = this.latest().filter((each) => each.item !== item);
      // Two ratings in one second would be equally new.
      const timestamp = Math.max(Math.floor(Date.now() / 1000), (others[0]?.timestamp ?? 0) + 1);
      const all = rating === undefined ? others : [{ item, title, rating, timestamp }, ...others];
      await this.store(item, rating, all);
      this.ratings = byItem(all);
    });
    this.#writes = write.catch(() => {});
    return write;
  }
}

class StoredUser extends Asker {
  constructor(profile, ratings) {
    super(userName(profile), ratings, !about.stats.read_only);
    this.user = profile.user;
  }

  ask(route, query) {
    return get(path`users/${this.user}/` + route, query);
  }

  store(item, rating) {
    const route = path`users/${this.user}/ratings/${item}`;
    return rating === undefined ? send("DELETE", route) : send("PUT", route, {}, { rating });
  }
}

class Guest extends Asker {
  /** Another tab may have rated since this one loaded. */
  latest() {
    return guestRatings();
  }

  ask(route, query) {
    const steps = [...this.ratings.values()].map(({ item, rating, timestamp }) => ({
      item,
      rating: rating ?? undefined,
      timestamp: timestamp ?? undefined,
    }));
    return send("POST", route, query, { history: steps.reverse() });
  }

  store(_item, _rating, all) {
    keepGuestRatings(all);
  }
}

/** What a link must carry to show someone else the same list: ITEM=RATING@TIME, newest first. */
export const sharedValues = (asker) =>
  asker.user ? {} : { rated: [...asker.ratings.values()].map(sharedText) };

const sharedText = ({ item, rating, timestamp }) =>
  `${item}=${rating ?? ""}${timestamp ? `@${timestamp}` : ""}`;

function sharedRating(text) {
  const [, item = text, rating, time] = text.match(/^(.*)=([^=@]*)(?:@(-?\d+))?$/s) ?? [];
  const numberOf = (digits) => (digits ? Number(digits) : null);
  return { item, title: null, rating: numberOf(rating), timestamp: numberOf(time) };
}

export async function loadAsker(params) {
  await findShelf();
  if (params.get("user")) {
    const route = path`users/${params.get("user")}`;
    const [profile, { items }] = await Promise.all([get(route), get(`${route}/ratings`)]);
    return new StoredUser(profile, items);
  }
  if (params.has("rated"))
    return new Guest("Shared link", params.getAll("rated").map(sharedRating), false);
  return new Guest("Guest", guestRatings(), true);
}
