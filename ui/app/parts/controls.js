// Buttons and form fields.

/** @import { Child, Children, Props } from "../core/dom.js" */
/** @import { Zone } from "../core/format.js" */
/** @import { Icon } from "./icons.js" */
import { h } from "../core/dom.js";
import { instant, LOCAL_ZONE, wallClock } from "../core/format.js";
import { icon } from "./icons.js";

/** @typedef {{ target: HTMLInputElement }} Edit */

/**
 * @param {Child} label
 * @param {() => unknown} onclick
 * @param {Props} [props]
 */
export function button(label, onclick, props) {
  return h("button.button", { type: "button", onclick: () => void onclick(), ...props }, label);
}

/**
 * @param {Icon} name
 * @param {string} label
 * @param {() => unknown} onclick
 * @param {Props} [props]
 */
export function iconButton(name, label, onclick, props) {
  return button(icon(name), onclick, { class: "quiet square", title: label, "aria-label": label, ...props });
}

/**
 * @param {() => unknown} onSubmit
 * @param {Children} children
 */
export function form(onSubmit, ...children) {
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    onSubmit();
  };
  return h("form.card.form", { onsubmit }, children);
}

/**
 * @param {string} label
 * @param {string} value
 * @param {(value: string) => void} onEdit
 * @param {Props} [props]
 */
export function field(label, value, onEdit, props) {
  const oninput = (/** @type {Edit} */ { target }) => onEdit(target.value);
  const plain = { autocomplete: "off", autocapitalize: "off", spellcheck: "false" };
  const input = h("input", { ...plain, ...props, value, oninput });
  return h("label.field", { key: label }, h("span", null, label), input);
}

/**
 * @param {Record<string, string>} options value to label
 * @param {string} value
 * @param {(value: string) => void} onPick
 * @param {Props} [props]
 */
export function select(options, value, onPick, props) {
  const onchange = (/** @type {Edit} */ { target }) => onPick(target.value);
  const choices = Object.entries(options).map(([value, label]) => h("option", { value }, label));
  return h("select", { ...props, value, onchange }, choices);
}

/**
 * A row of radio buttons that looks like one control.
 * @param {string} legend
 * @param {Record<string, string>} options value to label
 * @param {string} picked
 * @param {(value: string) => void} onPick
 */
export function segments(legend, options, picked, onPick) {
  const choices = Object.entries(options).map(([value, label]) => {
    const radio = { type: "radio", name: legend, checked: value === picked, onchange: () => onPick(value) };
    return h("label", null, h("input", radio), label);
  });
  return h("fieldset.field", { key: legend }, h("legend", null, legend), h("div.segments", null, choices));
}

/**
 * One instant as two fields, in local time and in UTC. Editing either moves the other.
 * @param {string} label
 * @param {string} value RFC 3339, or empty
 * @param {(value: string) => void} onEdit
 * @param {Props} [props]
 */
export function timeFields(label, value, onEdit, props) {
  const ms = Date.parse(value);
  const inZone = (/** @type {Zone} */ zone) =>
    field(
      `${label}, ${zone === "utc" ? "UTC" : LOCAL_ZONE}`,
      Number.isNaN(ms) ? "" : wallClock(ms, zone).replace(" ", "T"),
      (typed) => onEdit(typed && instant(Date.parse(zone === "utc" ? `${typed}Z` : typed))),
      { type: "datetime-local", step: 1, max: "9999-12-31T23:59:59", ...props },
    );
  return [LOCAL_ZONE !== "UTC" && inZone("local"), inZone("utc")];
}
