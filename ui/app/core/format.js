// Numbers, spans of time and instants, as people read them.

/** @import { Int } from "./answers.js" */

export const NONE = "–";
export const LOCAL_ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;

const exact = new Intl.NumberFormat("en");
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/** @param {Int | null | undefined} value */
export function count(value) {
  return value == null ? NONE : exact.format(value);
}

/** @param {number} value */
export function compact(value) {
  return short.format(value);
}

/**
 * `1 record`, `1,200 records`.
 * @param {Int} value
 * @param {string} noun
 */
export function counted(value, noun) {
  return `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
}

/**
 * The two largest units: `45s`, `2m 05s`, `3h 20m`, `2d 4h`.
 * @param {number | null | undefined} ms
 */
export function duration(ms) {
  if (ms == null) return NONE;
  if (ms > 0 && ms < 1000) return "<1s";
  const whole = (/** @type {number} */ unit) => Math.floor(Number(ms) / unit);
  const [days, hours, minutes, seconds] = [whole(86_400_000), whole(3_600_000), whole(60_000), whole(1000)];
  const rest = (/** @type {number} */ value) => String(value % 60).padStart(2, "0");
  if (days) return `${count(days)}d ${hours % 24}h`;
  if (hours) return `${hours}h ${rest(minutes)}m`;
  return minutes ? `${minutes}m ${rest(seconds)}s` : `${seconds}s`;
}

/** @typedef {"local" | "utc"} Zone */

/**
 * What a clock in that zone shows: `2026-03-01 14:05:00`. A stamp that is no date stays a number.
 * @param {Int} ms
 * @param {Zone} [zone]
 */
export function wallClock(ms, zone = "local") {
  const offset = zone === "utc" ? 0 : new Date(Number(ms)).getTimezoneOffset() * 60_000;
  const shifted = new Date(Number(ms) - offset);
  return Number.isNaN(shifted.getTime()) ? String(ms) : shifted.toISOString().slice(0, -5).replace("T", " ");
}

/** @param {number} ms */
export function timeOfDay(ms) {
  return wallClock(ms).slice(-8);
}

/**
 * The instant in local time and in UTC; once, where they are the same.
 * @param {Int} ms
 */
export function inBothZones(ms) {
  const [local, utc] = [wallClock(ms), wallClock(ms, "utc")];
  return local === utc ? [`${utc} UTC`] : [`${local} ${LOCAL_ZONE}`, `${utc} UTC`];
}

/**
 * The API's spelling of an instant, to the second.
 * @param {number} ms
 */
export function instant(ms) {
  return `${wallClock(ms, "utc").replace(" ", "T")}Z`;
}

/**
 * `would_skip` as `Would skip`.
 * @param {string} code
 */
export function words(code) {
  return code.replaceAll("_", " ").replace(/^./, (first) => first.toUpperCase());
}
