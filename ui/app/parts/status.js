// How a group's status is named, coloured and ranked.

/** @import { GroupRow, Status } from "../core/answers.js" */
/** @import { Icon } from "./icons.js" */
import { h } from "../core/dom.js";
import { count } from "../core/format.js";
import { icon } from "./icons.js";

/** @typedef {"bad" | "warn" | "info" | "plain" | "good"} Tone */

/** @type {Record<Status, { label: string, tone: Tone, icon: Icon, rank: number }>} */
export const STATUSES = {
  stalled: { label: "Stalled", tone: "bad", icon: "pause", rank: 0 },
  falling_behind: { label: "Falling behind", tone: "warn", icon: "up", rank: 1 },
  catching_up: { label: "Catching up", tone: "info", icon: "down", rank: 2 },
  steady: { label: "Steady", tone: "plain", icon: "level", rank: 2 },
  unknown: { label: "Measuring", tone: "plain", icon: "wait", rank: 2 },
  drained: { label: "Drained", tone: "good", icon: "check", rank: 3 },
};

/** @param {Status} status */
export function statusBadge(status) {
  const look = STATUSES[status];
  return h("span.badge", { class: look.tone }, icon(look.icon), look.label);
}

/**
 * Trouble first; within a rank, whoever has waited longest.
 * @param {GroupRow} a
 * @param {GroupRow} b
 */
export function worstFirst(a, b) {
  return (
    STATUSES[a.status].rank - STATUSES[b.status].rank ||
    Number(Boolean(b.cause)) - Number(Boolean(a.cause)) ||
    Number(b.time_lag_ms) - Number(a.time_lag_ms) ||
    Number(b.lag) - Number(a.lag)
  );
}

/**
 * The lag, marked as a lower bound where the total leaves something out.
 * @param {GroupRow} row
 */
export function totalLag({ lag, partial }) {
  if (!partial || lag == null) return count(lag);
  const title = "At least: a partition could not be asked, is hidden from you, or has records and no commit";
  return h("abbr", { title }, `≥ ${count(lag)}`);
}
