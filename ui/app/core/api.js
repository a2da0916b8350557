// Calls to the public API. Paths are relative, so the page also works under a proxy's path prefix.

import { parse } from "./json.js";

/** @typedef {Record<string, string | number | boolean | null | undefined>} Query */
/** @typedef {{ path: string, query?: Query, body?: string }} Call a POST if it has a body, else a GET */

const TOKEN = "kafspan.token";

/** A refusal or a failure, with a sentence for the person. */
export class Problem extends Error {
  /**
   * @param {string} code
   * @param {string} detail
   * @param {string} [body] the whole answer, for the codes that bring more fields
   */
  constructor(code, detail, body = "{}") {
    super(detail);
    this.code = code;
    this.body = body;
  }

  /** @param {unknown} thrown */
  static from(thrown) {
    if (thrown instanceof Problem) return thrown;
    const cause = thrown instanceof Error ? thrown.message : thrown;
    return new Problem("no_answer", `No whole answer came from kafspan (${cause}). Check the connection.`);
  }
}

/** The token lasts as long as the tab, and is never part of a URL or a copied command. */
export const token = {
  get: () => sessionStorage.getItem(TOKEN),
  set: (/** @type {string} */ value) => sessionStorage.setItem(TOKEN, value),
};

/** Fires `unauthenticated` when the service asks for a token, as it does once one expires. */
export const refusals = new EventTarget();

/**
 * A query string with its `?`, less the parameters that are not set.
 * @param {Query} query
 */
export function queryString(query) {
  const pairs = Object.entries(query)
    .filter(([, value]) => value != null && value !== "")
    .map(([name, value]) => `${name}=${encodeURIComponent(String(value)).replaceAll("%3A", ":")}`);
  return pairs.length ? `?${pairs.join("&")}` : "";
}

/**
 * @param {"groups" | "topics"} kind
 * @param {string} name
 * @param {string} action
 */
export function pathOf(kind, name, action) {
  return `v1/${kind}/${encodeURIComponent(name)}/${action}`;
}

/** @param {Call} call */
function urlOf({ path, query = {} }) {
  return new URL(path + queryString(query), document.baseURI).href;
}

/**
 * Sends the call, and throws a `Problem` if it is refused.
 * @param {Call} call
 * @param {AbortSignal} [signal]
 */
export async function send(call, signal) {
  const headers = new Headers();
  if (token.get()) headers.set("Authorization", `Bearer ${token.get()}`);
  if (call.body) headers.set("Content-Type", "application/json");
  const method = call.body ? "POST" : "GET";
  const response = await fetch(urlOf(call), { method, headers, body: call.body, signal, cache: "no-store" });
  if (response.ok) return response;

  if (response.status === 401) refusals.dispatchEvent(new Event("unauthenticated"));
  if (!response.headers.get("Content-Type")?.startsWith("application/problem+json")) {
    throw new Problem("no_answer", `A proxy answered ${response.status} for kafspan. Check that it is up.`);
  }
  const body = await response.text();
  const { code, detail } = parse(body);
  throw new Problem(code, detail, body);
}

/**
 * @param {Call} call
 * @param {AbortSignal} [signal]
 */
export async function ask(call, signal) {
  return parse(await (await send(call, signal)).text());
}

/**
 * The call as a command for a POSIX shell.
 * @param {Call} call
 */
export function asCurl(call) {
  const quote = (/** @type {string} */ text) => `'${text.replaceAll("'", "'\\''")}'`;
  const lines = [`curl -sS --fail-with-body ${quote(urlOf(call))}`];
  if (token.get()) lines.push('-H "Authorization: Bearer $KAFSPAN_TOKEN"');
  if (call.body) lines.push(`-d ${quote(call.body)}`);
  return lines.join(" \\\n  ");
}
