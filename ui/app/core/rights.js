// What to offer the caller. This only hides controls: the service decides.

/** @import { Caller, Right } from "./answers.js" */

/** @typedef {{ topic?: string, group?: string }} Names */

/**
 * Whether the caller has the right on these names; with none given, on any.
 * @param {Caller} caller
 * @param {Right} right
 * @param {Names} [names]
 */
export function may(caller, right, { topic, group } = {}) {
  const grants = caller.grants.filter((grant) => grant.may.includes(right));
  const covers = (/** @type {"topics" | "groups"} */ kind, /** @type {string | undefined} */ name) =>
    grants.some((grant) => name === undefined || grant[kind].some((pattern) => matches(pattern, name)));
  return covers("topics", topic) && covers("groups", group);
}

/**
 * @param {string} pattern in which `*` stands for any text
 * @param {string} name
 */
function matches(pattern, name) {
  const expression = pattern.replace(/[\\^$.+?()[\]{}|]/g, "\\$&").replaceAll("*", ".*");
  return new RegExp(`^${expression}$`, "s").test(name);
}
