// Picks a range of a topic and reads it.

/** @import { Query } from "../core/api.js" */
/** @import { Props } from "../core/dom.js" */
/** @import { Loaded, Page, View } from "../core/page.js" */
import { ask, pathOf } from "../core/api.js";
import { h } from "../core/dom.js";
import { instant } from "../core/format.js";
import { load } from "../core/page.js";
import { remember } from "../core/route.js";
import { field, form, segments, select, timeFields } from "../parts/controls.js";
import { curlButton } from "../parts/dialog.js";
import { heading } from "../parts/heading.js";
import { empty } from "../parts/states.js";
import { results } from "./results.js";

const RANGES = { last: "Last N", unread: "Unread", consumed: "Consumed", window: "Time window" };
const LIMITS = { 100: "100", 1000: "1,000", 100000: "100,000", none: "No limit" };
const DEFAULTS = {
  topic: "",
  range: "last",
  last: "20",
  group: "",
  from: "",
  to: "",
  partitions: "",
  key: "",
  contains: "",
  filter: "",
  limit: "1000",
};

/** @typedef {typeof DEFAULTS} Choice */

/**
 * The API's options for a choice.
 * @param {Choice} choice
 * @returns {Query}
 */
function optionsOf({ range, last, group, from, to, partitions, key, contains, filter, limit }) {
  /** @type {Record<string, Query>} */
  const bounds = {
    last: { from: `latest-${last}` },
    unread: { from: `group:${group}` },
    consumed: { reference_group: group },
    window: { from, to },
  };
  const options = {
    ...bounds[range],
    partitions,
    key,
    contains,
    filter,
    limit: limit === "none" ? "" : Number(limit),
  };
  return Object.fromEntries(Object.entries(options).filter(([, value]) => value !== ""));
}

/**
 * @param {Page} page
 * @returns {View}
 */
export function recordsView(page) {
  const { cluster } = page;
  /** @type {Choice} */
  const choice = { ...DEFAULTS, ...page.query };
  /** @type {Loaded<{ topics: { topic: string }[] }>} */
  const topics = load(page, () => ask({ path: "v1/topics", query: { cluster } }, page.signal));
  /** @type {Loaded<{ groups: string[] }> | null} */
  let readers = null;
  /** @type {ReturnType<typeof results> | null} */
  let shown = null;

  /** @param {Partial<Choice>} change */
  function edit(change) {
    Object.assign(choice, change);
    if (change.range === "window") choice.from ||= instant(Date.now() - 15 * 60_000);
    if (change.topic !== undefined) readers = null;
    page.redraw();
  }

  function read() {
    choice.topic = choice.topic.trim();
    const changed = Object.entries(choice).filter(([name, value]) => value !== Reflect.get(DEFAULTS, name));
    remember(Object.fromEntries(changed));
    shown?.cancel();
    shown = results(page, choice.topic, { cluster, ...optionsOf(choice) });
  }

  /** Finding a topic's groups takes a sweep of the cluster, so it waits until somebody wants them. */
  function suggestGroups() {
    if (!topics.value?.topics.some(({ topic }) => topic === choice.topic)) return;
    readers ??= load(page, () => ask({ path: `v1/topics/${choice.topic}`, query: { cluster } }, page.signal));
  }

  /**
   * @param {keyof Choice} name
   * @param {string} label
   * @param {Props} [props]
   */
  function input(name, label, props) {
    return field(label, choice[name], (value) => edit({ [name]: value }), { name, ...props });
  }

  function rangeFields() {
    if (choice.range === "last") {
      return input("last", "Offsets per partition", { type: "number", min: 1, required: true });
    }
    if (choice.range !== "window") {
      return input("group", "Group", { list: "groups", required: true, onfocus: suggestGroups });
    }
    return h(
      "div.fields.whole",
      null,
      timeFields("From", choice.from, (from) => edit({ from }), { required: true }),
      timeFields("Until (optional)", choice.to, (to) => edit({ to })),
    );
  }

  function picker() {
    const suggestions = (/** @type {string} */ id, /** @type {string[]} */ names = []) =>
      h(
        "datalist",
        { id, key: id },
        names.slice(0, 500).map((value) => h("option", { value })),
      );
    const names = topics.value?.topics
      .map(({ topic }) => topic)
      .filter((name) => name.includes(choice.topic));
    const limit = select(LIMITS, choice.limit, (limit) => edit({ limit }), { name: "limit" });
    return form(
      read,
      h(
        "div.fields",
        null,
        input("topic", "Topic", { list: "topics", required: true }),
        segments("Range", RANGES, choice.range, (range) => edit({ range })),
        rangeFields(),
      ),
      h(
        "div.fields.filters",
        null,
        input("filter", "Filter (CEL)", { class: "mono", placeholder: "value.total > 100" }),
        input("contains", "Value contains"),
        input("key", "Key is"),
        input("partitions", "Partitions", { placeholder: "all, or 0,3-5" }),
        h("label.field", null, h("span", null, "Stop after"), limit),
        h("button.button.primary", { type: "submit" }, "Read"),
      ),
      suggestions("topics", names),
      suggestions("groups", readers?.value?.groups),
    );
  }

  function draw() {
    const call = choice.topic
      ? { path: pathOf("topics", choice.topic, "records"), query: { cluster, ...optionsOf(choice) } }
      : { path: "v1/topics", query: { cluster } };
    const hint = "Pick a topic and a range, then press Read.";
    return [
      heading(
        { title: "Records", summary: "A read never joins a group or moves a commit." },
        curlButton(call),
      ),
      picker(),
      shown?.draw() ?? h("div.card", null, empty("Nothing read yet", topics.problem?.message ?? hint)),
    ];
  }

  if (choice.topic) read();
  return { title: "Records", draw };
}
