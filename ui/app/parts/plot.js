// Lag over time: a sparkline for the list, and a plot with axes for one group.

/** @import { Sample } from "../core/trend.js" */
/** @import { Tone } from "./status.js" */
import { h } from "../core/dom.js";
import { compact, count, timeOfDay } from "../core/format.js";
import { REFRESH_MS } from "../core/page.js";

/** A longer silence, as from a hidden tab, is drawn as a gap: nobody saw what the lag did then. */
const GAP_MS = 6 * REFRESH_MS;

/**
 * The samples in a box of 100 by 100, stretched to its element.
 * @param {Sample[]} samples
 * @param {number} low
 * @param {number} high
 */
function curve(samples, low, high) {
  const [from, to] = [samples[0]?.at ?? 0, samples.at(-1)?.at ?? 0];
  /** @type {{ x: string, y: string }[][]} */
  const runs = [];
  samples.forEach(({ at, lag }, index) => {
    if (at - (samples[index - 1]?.at ?? 0) > GAP_MS) runs.push([]);
    const x = to > from ? (100 * (at - from)) / (to - from) : 100;
    runs.at(-1)?.push({ x: x.toFixed(2), y: (100 - (100 * (lag - low)) / (high - low)).toFixed(2) });
  });
  const points = (/** @type {{ x: string, y: string }[]} */ run) =>
    run.map(({ x, y }) => `${x} ${y}`).join("L");
  return h(
    "svg.curve",
    { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": "true" },
    h("path.area", { d: runs.map((run) => `M${run[0]?.x} 100L${points(run)}V100z`).join("") }),
    h("path.line", { d: runs.map((run) => `M${points(run)}h0`).join("") }),
    h("path.now", { d: `M${points(runs.flat().slice(-1))}h0` }),
  );
}

/** @param {Sample[]} samples */
function describe(samples) {
  const [first, last] = [samples[0], samples.at(-1)];
  return first && `Lag went from ${count(first.lag)} at ${timeOfDay(first.at)} to ${count(last?.lag)}`;
}

/**
 * @param {Sample[]} samples
 * @param {Tone} tone
 */
export function sparkline(samples, tone) {
  if (!samples.length) return null;
  const lags = samples.map(({ lag }) => lag);
  const [least, most] = [Math.min(...lags), Math.max(...lags)];
  // Room below the lowest value, and a top of at least 10, so that a wobble looks like one.
  const low = Math.max(0, least - Math.max(most - least, most / 10) / 2);
  const label = describe(samples);
  const props = { class: tone, role: "img", "aria-label": label, title: label };
  return h("div.sparkline", props, curve(samples, low, Math.max(most, 10)));
}

/**
 * @param {Sample[]} samples
 * @param {Tone} tone
 */
export function plot(samples, tone) {
  const [first, last] = [samples[0], samples.at(-1)];
  if (!first || !last)
    return h("p.plot-hint", null, "No partition has a commit, so there is no lag to plot.");
  const most = Math.max(2, ...samples.map(({ lag }) => lag));
  const step = 2 * 10 ** Math.floor(Math.log10(most / 2));
  const top = Math.ceil(most / step) * step;
  const ticks = (/** @type {string[]} */ labels) => labels.map((label) => h("span", null, label));
  const hint = first === last && h("p.plot-hint", null, "The plot fills while this tab is open.");
  return h(
    "div.plot",
    { class: tone, role: "img", "aria-label": describe(samples) },
    h("div.y-axis", null, ticks([top, top / 2, 0].map(compact))),
    h("div.canvas", null, curve(samples, 0, top), hint),
    h("div.x-axis", null, ticks([first === last ? " " : timeOfDay(first.at), timeOfDay(last.at)])),
  );
}
