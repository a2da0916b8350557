// One record in full. Everything is cut from its line, so it is shown as it is stored.

/** @import { Children } from "../core/dom.js" */
import { h } from "../core/dom.js";
import { counted, inBothZones, NONE } from "../core/format.js";
import { members, parse, tokens } from "../core/json.js";
import { notice } from "./states.js";

/** More than this of one field would make the page slow; a download has all of it. */
const SHOWN_CHARACTERS = 100_000;
export const PREVIEW_CHARACTERS = 300;
const DEEPEST_INDENT = 40;

/**
 * A key or value on one line.
 * @param {string | undefined} json
 */
export function preview(json) {
  if (json === undefined) return h("span.null", null, "null");
  const isText = json.startsWith('"') && json !== '""';
  return (isText ? String(JSON.parse(json)) : json).slice(0, PREVIEW_CHARACTERS);
}

/** @param {string} line */
export function recordDetail(line) {
  const fields = members(line);
  const get = (/** @type {string} */ name) => parse(fields.get(name) ?? "null");
  const fact = (/** @type {string} */ name, /** @type {Children} */ ...content) => [
    h("dt", null, name),
    h("dd", null, content),
  ];
  const payload = (/** @type {"key" | "value"} */ name) => {
    const [encoding, schema, error] = ["encoding", "schema_id", "error"].map((end) => get(`${name}_${end}`));
    return [
      error && notice("warn", `The ${name} could not be decoded`, error),
      highlighted(fields.get(name) ?? "null"),
      encoding && h("p.muted", null, `Encoding: ${encoding}`, schema != null && `, schema ${schema}`),
    ];
  };
  /** @type {{ key: string, value: string | null, encoding?: string }[]} */
  const headers = get("headers") ?? [];
  const headerLines = headers.map(({ key, value, encoding }) => [
    h("span.name", null, key),
    ": ",
    value ?? h("span.null", null, "null"),
    encoding && h("span.null", null, ` (${encoding})`),
    "\n",
  ]);
  return h(
    "dl.record",
    null,
    fact("Place", `${get("topic")}, partition ${get("partition")}, offset ${get("offset")}`),
    fact(
      "Time",
      fields.has("timestamp") ? inBothZones(get("timestamp")).map((time) => h("div", null, time)) : NONE,
    ),
    fact("Key", payload("key")),
    headers.length > 0 && fact("Headers", h("pre.code", { tabindex: 0 }, headerLines)),
    fact("Value", payload("value")),
  );
}

/** @param {string} json */
function highlighted(json) {
  const all = [...tokens(json.slice(0, SHOWN_CHARACTERS))].map(({ token }) => token);
  let depth = 0;
  const newLine = (/** @type {number} */ step) =>
    `\n${"  ".repeat(Math.min((depth += step), DEEPEST_INDENT))}`;
  const opens = (/** @type {string | undefined} */ token) => token === "{" || token === "[";
  const closes = (/** @type {string | undefined} */ token) => token === "}" || token === "]";
  const parts = all.map((token, index) => {
    if (opens(token)) return closes(all[index + 1]) ? token : token + newLine(1);
    if (closes(token)) return opens(all[index - 1]) ? token : newLine(-1) + token;
    if (token === ",") return token + newLine(0);
    if (token === ":") return ": ";
    const kind = all[index + 1] === ":" ? "name" : token.startsWith('"') ? "string" : "literal";
    return h("span", { class: token === "null" ? "null" : kind }, token);
  });
  const left = json.length - SHOWN_CHARACTERS;
  return [
    h("pre.code", { tabindex: 0 }, parts),
    left > 0 && h("p.muted", null, `${counted(left, "more character")} not shown. A download has them all.`),
  ];
}
