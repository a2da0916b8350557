/** @import { Child, Children } from "../core/dom.js" */
import { h } from "../core/dom.js";
import { icon } from "./icons.js";

/**
 * The top of a view.
 * @param {{ trail?: [label: string, href: string][], title: string, badge?: Child, summary?: Child }} text
 * @param {Children} actions
 */
export function heading({ trail, title, badge, summary }, ...actions) {
  const links = trail?.map(([label, href]) => [h("a", { href }, label), icon("next")]);
  return h(
    "header.heading",
    null,
    links && h("nav.trail", { "aria-label": "Breadcrumb" }, links),
    h(
      "div.heading-text",
      null,
      h("div.title", null, h("h1", { tabindex: -1 }, title), badge),
      h("p.muted", null, summary),
    ),
    h("div.actions", null, actions),
  );
}

/**
 * @param {string} label
 * @param {Child} value
 * @param {string} [hint]
 */
export function stat(label, value, hint) {
  return h("div.stat", null, h("dt", null, label), h("dd", null, value, hint && h("small", null, hint)));
}
