/** @import { View } from "../core/page.js" */
import { token } from "../core/api.js";
import { h } from "../core/dom.js";
import { field, form } from "../parts/controls.js";
import { notice } from "../parts/states.js";

/**
 * @param {() => void} onToken
 * @returns {View}
 */
export function signInView(onToken) {
  const wasRefused = Boolean(token.get());
  let typed = "";
  const submit = () => {
    token.set(typed.trim().replace(/^Bearer +/i, ""));
    onToken();
  };
  const input = {
    type: "password",
    required: true,
    pattern: "[ -~]+",
    title: "A token has only plain ASCII characters",
    mounted: (/** @type {HTMLElement} */ element) => element.focus(),
  };
  const draw = () => [
    h(
      "div.sign-in",
      null,
      form(
        submit,
        h("h1", null, "Sign in"),
        h("p.muted", null, "Paste a token from whoever runs kafspan. It is kept until this tab closes."),
        wasRefused && notice("bad", "That token was refused", "It may be mistyped, expired or withdrawn."),
        field("Token", typed, (value) => (typed = value), input),
        h("button.button.primary", { type: "submit" }, "Continue"),
      ),
    ),
  ];
  return { title: "Sign in", draw };
}
