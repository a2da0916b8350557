// Every view's address. It lives in the fragment, so keys and filters stay out of proxies' logs.

/** @import { Query } from "./api.js" */
import { queryString } from "./api.js";

/** @typedef {{ path: string[], query: Record<string, string | undefined> }} Route */

/** @returns {Route} */
export function currentRoute() {
  const [, path = "", query] = /^#?\/?([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  return {
    path: path.split("/").filter(Boolean).map(decode),
    query: Object.fromEntries(new URLSearchParams(query)),
  };
}

/** @param {string} segment */
function decode(segment) {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment; // Typed by hand, with a bare `%`.
  }
}

/**
 * A link that stays in the current cluster unless `query` names another.
 * @param {string[]} path
 * @param {Query} [query]
 */
export function href(path, query = {}) {
  const { cluster } = currentRoute().query;
  return `#/${path.map(encodeURIComponent).join("/")}${queryString({ cluster, ...query })}`;
}

/**
 * Writes a view's state to the address, without a new history entry.
 * @param {Query} query
 */
export function remember(query) {
  history.replaceState(null, "", href(currentRoute().path, query));
}
