// What a view shows in place of, or above, its data.

/** @import { Problem } from "../core/api.js" */
/** @import { Child, Children } from "../core/dom.js" */
/** @import { Loaded } from "../core/page.js" */
/** @import { Tone } from "./status.js" */
import { h } from "../core/dom.js";
import { timeOfDay, words } from "../core/format.js";
import { button } from "./controls.js";
import { icon } from "./icons.js";

const NOTICE_ICONS = /** @type {const} */ ({
  bad: "alert",
  warn: "alert",
  info: "info",
  plain: "info",
  good: "check",
});

/**
 * @param {Tone} tone
 * @param {string} title
 * @param {Child} text
 * @param {Children} actions
 */
export function notice(tone, title, text, ...actions) {
  return h(
    "div.notice",
    { class: tone, role: tone === "bad" ? "alert" : "status" },
    icon(NOTICE_ICONS[tone]),
    h("div.notice-text", null, h("strong", null, title), text && h("p", null, text)),
    actions.some(Boolean) && h("div.actions", null, actions),
  );
}

/**
 * @param {Problem} problem
 * @param {Children} actions
 */
export function problemNotice(problem, ...actions) {
  return notice("bad", words(problem.code), detail(problem), actions);
}

/**
 * The service puts names between backticks.
 * @param {Problem} problem
 */
function detail({ message }) {
  return message.split(/`([^`]+)`/).map((part, index) => (index % 2 ? h("code.mono", null, part) : part));
}

/**
 * @param {string} title
 * @param {Child} text what to do next
 * @param {Children} actions
 */
export function empty(title, text, ...actions) {
  return h("div.empty", null, h("h2", null, title), h("p", null, text), actions);
}

/** @param {string} text */
export function loading(text) {
  return h("div.empty", { role: "status" }, h("span.spinner"), h("p", null, text));
}

/**
 * Draws the data once it is there. Data that a refresh could not renew stays, marked as old.
 * @template T
 * @param {Loaded<T>} loaded
 * @param {string} waiting
 * @param {(value: T) => Child} draw
 * @returns {Child}
 */
export function whenLoaded({ value, at, problem, reload }, waiting, draw) {
  const retry = button("Try again", reload);
  if (value == null) return problem ? problemNotice(problem, retry) : h("div.card", null, loading(waiting));
  return [
    problem && notice("warn", `Not refreshed since ${timeOfDay(at)}`, detail(problem), retry),
    draw(value),
  ];
}

/** @param {Loaded<unknown>} loaded */
export function liveMark({ at, problem }) {
  if (!at || problem) return null;
  return h("span.live", { title: "Refreshes while this tab is visible" }, `Live · ${timeOfDay(at)}`);
}
