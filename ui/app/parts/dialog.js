// Modal dialogs, and the "copy as curl" that every view has.

/** @import { Call } from "../core/api.js" */
/** @import { Children } from "../core/dom.js" */
import { asCurl, token } from "../core/api.js";
import { h, render } from "../core/dom.js";
import { button, iconButton } from "./controls.js";
import { icon } from "./icons.js";

/**
 * @param {string} title
 * @param {() => void} onclose
 * @param {Children} content
 */
export function dialog(title, onclose, ...content) {
  const mounted = (/** @type {HTMLDialogElement} */ element) => {
    element.showModal();
    element.focus();
  };
  const close = iconButton("close", "Close", () => {}, { type: "submit" });
  return h(
    "dialog",
    { "aria-label": title, closedby: "any", tabindex: -1, mounted, onclose },
    h("form.dialog-head", { method: "dialog" }, h("h2", null, title), close),
    h("div.dialog-body", null, content),
  );
}

/**
 * @param {Call} call
 * @param {string} [label]
 */
export function curlButton(call, label = "Copy as curl") {
  return button([icon("terminal"), label], () => copy(asCurl(call)), { class: "curl" });
}

/**
 * Also shows the command: it deserves a look before it is run, and a page on plain HTTP has no clipboard.
 * @param {string} command
 */
async function copy(command) {
  let title = "Copied to the clipboard";
  try {
    await navigator.clipboard.writeText(command);
  } catch {
    title = "Select the command and copy it";
  }
  const host = document.body.appendChild(document.createElement("div"));
  const hint =
    token.get() && h("p.muted", null, "Set KAFSPAN_TOKEN in your shell: the command never holds yours.");
  render(host, [dialog(title, () => host.remove(), h("pre.code.command", { tabindex: 0 }, command), hint)]);
}
