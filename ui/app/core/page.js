// What a view is given, and the two ways in which it loads data.

/** @import { Right } from "./answers.js" */
/** @import { Call } from "./api.js" */
/** @import { Children } from "./dom.js" */
/** @import { Names } from "./rights.js" */
import { ask, Problem } from "./api.js";

/**
 * @typedef {object} Page
 * @property {Record<string, string | undefined>} query
 * @property {string | undefined} cluster set only if there are several
 * @property {(right: Right, names?: Names) => boolean} may
 * @property {boolean} isReadOnly whether the service refuses every write
 * @property {AbortSignal} signal aborted when the person leaves the view
 * @property {() => void} redraw
 */

/** @typedef {{ title: string, draw: () => Children }} View */

/**
 * @template T
 * @typedef {object} Loaded
 * @property {T | null} value the last answer; it outlives a failed refresh
 * @property {number} at when that answer came
 * @property {Problem | null} problem
 * @property {() => Promise<void>} reload
 */

export const REFRESH_MS = 5000;

/**
 * Asks once.
 * @template T
 * @param {Page} page
 * @param {() => Promise<T>} fetchValue
 * @returns {Loaded<T>}
 */
export function load(page, fetchValue) {
  const loaded = loader(page, fetchValue);
  loaded.reload();
  return loaded;
}

/**
 * Asks again and again while the tab is visible, never twice at once.
 * @template T
 * @param {Page} page
 * @param {Call} call
 * @param {(value: T) => void} onAnswer
 * @returns {Loaded<T>}
 */
export function watch(page, call, onAnswer) {
  const loaded = loader(page, async () => {
    const value = await ask(call, page.signal);
    onAnswer(value);
    return value;
  });
  (async () => {
    while (!page.signal.aborted) {
      await loaded.reload();
      await new Promise((wake) => setTimeout(wake, REFRESH_MS));
      if (document.hidden) await shown(page.signal);
    }
  })();
  return loaded;
}

/** @param {AbortSignal} signal */
function shown(signal) {
  return new Promise((wake) => document.addEventListener("visibilitychange", wake, { once: true, signal }));
}

/**
 * @template T
 * @param {Page} page
 * @param {() => Promise<T>} fetchValue
 */
function loader(page, fetchValue) {
  /** @type {Loaded<T>} */
  const loaded = {
    value: null,
    at: 0,
    problem: null,
    async reload() {
      try {
        Object.assign(loaded, { value: await fetchValue(), at: Date.now(), problem: null });
      } catch (thrown) {
        loaded.problem = Problem.from(thrown);
      }
      page.redraw();
    },
  };
  return loaded;
}
