import { h } from "../core/dom.js";

/** Strokes on a 16 by 16 grid. */
const STROKES = {
  alert: "M8 2 1.5 13.5h13zM8 6.5v3M8 11.5v.01",
  check: "m3 8.5 3.2 3.2L13 4.8",
  close: "m4 4 8 8M12 4l-8 8",
  down: "m2 4.5 4.5 4.5L9 6.5l5 5M14 7.5v4h-4",
  download: "M8 2.5v8M4.8 7.5 8 10.7l3.2-3.2M3 13.5h10",
  first: "M11.5 4l-4 4 4 4M4.5 4v8",
  info: "M8 14A6 6 0 1 0 8 2a6 6 0 0 0 0 12zM8 7.5V11M8 5.2v.01",
  last: "m4.5 4 4 4-4 4M11.5 4v8",
  level: "M2.5 8h11M10.5 5l3 3-3 3",
  list: "M3 4h10M3 8h10M3 12h6",
  next: "m6 4 4 4-4 4",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  previous: "m10 4-4 4 4 4",
  rewind: "M2.5 3v3.5H6M2.8 6.5A5.5 5.5 0 1 1 3 10.3",
  search: "M7 11.5a4.5 4.5 0 1 0 0-9 4.5 4.5 0 0 0 0 9zM10.3 10.3l3.2 3.2",
  terminal: "m3 4.5 3.5 3.5L3 11.5M8.5 11.5H13",
  theme: "M13.5 9.5A5.8 5.8 0 0 1 6.5 2.5a5.8 5.8 0 1 0 7 7z",
  up: "M2 11.5 6.5 7 9 9.5l5-5M14 8.5v-4h-4",
  wait: "M8 14A6 6 0 1 0 8 2a6 6 0 0 0 0 12zM8 5v3l2 1.5",
};

/** @typedef {keyof typeof STROKES} Icon */

/** @param {Icon} name */
export function icon(name) {
  return h("svg.icon", { viewBox: "0 0 16 16", "aria-hidden": "true" }, h("path", { d: STROKES[name] }));
}
