// JSON that keeps its digits. `JSON.parse` rounds 64-bit numbers, reorders numeric keys and drops repeated
// ones, so whatever is shown as stored, or sent back, is cut from the text instead.

/**
 * Parses an answer; an integer that a double cannot hold becomes a bigint.
 * @param {string} text
 * @returns {any}
 */
export function parse(text) {
  return JSON.parse(text, /\d{16}/.test(text) ? keepDigits : undefined);
}

/**
 * @param {string} _name
 * @param {unknown} value
 * @param {{ source: string }} [context]
 */
function keepDigits(_name, value, context) {
  const isRounded = typeof value === "number" && !Number.isSafeInteger(value);
  return isRounded && context && /^-?\d+$/.test(context.source) ? BigInt(context.source) : value;
}

/**
 * The strings, literals and punctuation of valid JSON.
 * @param {string} text
 * @returns {Generator<{ token: string, at: number }>}
 */
export function* tokens(text) {
  const start = /["{}[\],:]|[^\s"{}[\],:]+/g;
  for (let match; (match = start.exec(text));) {
    if (match[0] === '"') {
      let end = match.index + 1;
      while (end < text.length && text[end] !== '"') end += text[end] === "\\" ? 2 : 1;
      start.lastIndex = end + 1;
    }
    yield { token: text.slice(match.index, start.lastIndex), at: match.index };
  }
}

/**
 * The members of a JSON object, each as the text that it was written in. Null members are left out.
 * @param {string} text
 * @param {{ name: string, length: number }} [glimpse] stop this far into this member, if it is an object or
 *   an array: a row has no time to go through megabytes
 * @returns {Map<string, string>}
 */
export function members(text, glimpse) {
  const found = new Map();
  let [depth, name, previous, from] = [0, "", "", 0];
  for (const { token, at } of tokens(text)) {
    if (depth > 1 && name === glimpse?.name && at - from > glimpse.length) {
      return found.set(name, text.slice(from, at));
    }
    if (depth === 1 && token === ":") [name, from] = [JSON.parse(previous), at + 1];
    if (depth === 1 && (token === "," || token === "}") && previous !== "null" && previous !== "{") {
      found.set(name, text.slice(from, at).trim());
    }
    if (token === "{" || token === "[") depth += 1;
    if (token === "}" || token === "]") depth -= 1;
    previous = token;
  }
  return found;
}
