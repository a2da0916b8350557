// The lag that this tab has seen, per group: the API tells the present only.

/** @import { GroupRow } from "./answers.js" */

/** @typedef {{ at: number, lag: number }} Sample */

const KEPT_MS = 15 * 60_000;

/** @type {Map<string, Sample[]>} */
const seen = new Map();

/**
 * @param {string | undefined} cluster
 * @param {string} group
 */
export function trendOf(cluster, group) {
  const key = JSON.stringify([cluster, group]);
  const samples = seen.get(key) ?? [];
  seen.set(key, samples);
  return samples;
}

/**
 * @param {string | undefined} cluster
 * @param {GroupRow} row
 */
export function addSample(cluster, { group, lag }) {
  if (lag == null) return;
  const [samples, at] = [trendOf(cluster, group), Date.now()];
  samples.push({ at, lag: Number(lag) });
  const firstKept = samples.findIndex((sample) => sample.at > at - KEPT_MS);
  samples.splice(0, firstKept);
}
