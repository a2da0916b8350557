// A read as it happens: progress, how it ended, and its rows.

/** @import { Query } from "../core/api.js" */
/** @import { Child } from "../core/dom.js" */
/** @import { Page } from "../core/page.js" */
import { h } from "../core/dom.js";
import { counted, LOCAL_ZONE, NONE, wallClock, words } from "../core/format.js";
import { members, parse } from "../core/json.js";
import { Read } from "../core/read.js";
import { button } from "../parts/controls.js";
import { dialog } from "../parts/dialog.js";
import { icon } from "../parts/icons.js";
import { preview, PREVIEW_CHARACTERS, recordDetail } from "../parts/record.js";
import { empty, loading, notice, problemNotice } from "../parts/states.js";
import { PAGE_ROWS, Pager, table } from "../parts/table.js";

const COLUMNS = {
  "number part": "Partition",
  "number offset": "Offset",
  time: `Time, ${LOCAL_ZONE}`,
  key: "Key",
  value: "Value",
};

/** @type {Record<string, string>} */
const NOTES = {
  open_transaction: "An open transaction holds back later records, so they are not among these.",
  truncated: "An election has cut the log below the group's commit, so this starts where the two logs part.",
  maybe_truncated:
    "An election may have cut the log below the group's commit, so other records may lie there.",
  maybe_expired: "Retention has removed older records, so the window may start later than asked.",
  uncommitted: "The group has no commit on some partitions, so all of their records count as unread.",
};

/**
 * @param {Page} page
 * @param {string} topic
 * @param {Query} options
 */
export function results(page, topic, options) {
  const read = new Read(page, topic, options);
  const pager = new Pager(page.redraw);
  let rows = { first: 0, end: 0, drawn: /** @type {Child[]} */ ([]) };
  let isFilling = false;
  /** @type {string | null} */
  let opened = null;

  /** @param {string | null} line */
  function open(line) {
    opened = line;
    page.redraw();
  }

  /** Fetches the lines of the current page, unless they are on show or others are on their way. */
  async function fillPage() {
    const [first, end] = [pager.first, Math.min(read.lines.length, pager.first + PAGE_ROWS)];
    if (isFilling || (first === rows.first && end === rows.end)) return;
    isFilling = true;
    rows = { first, end, drawn: (await read.lines.slice(first, end)).map(row) };
    isFilling = false;
    page.redraw();
  }

  /** @param {string} line */
  function row(line) {
    const fields = members(line, { name: "value", length: PREVIEW_CHARACTERS });
    const [partition, offset, stamp] = ["partition", "offset", "timestamp"].map((name) => fields.get(name));
    const label = `Show partition ${partition}, offset ${offset}`;
    return h(
      "tr",
      null,
      h("td.number.part", { "data-label": "Partition" }, partition),
      h(
        "td.number.offset",
        { "data-label": "Offset" },
        h("button.row-link", { type: "button", "aria-label": label, onclick: () => open(line) }, offset),
      ),
      h("td.time.muted", null, stamp ? wallClock(parse(stamp)) : NONE),
      h("td.key.mono", null, preview(fields.get("key"))),
      h("td.value.mono", null, preview(fields.get("value"))),
    );
  }

  function download() {
    const link = document.createElement("a");
    link.href = URL.createObjectURL(read.lines.toBlob());
    link.download = `${topic}${read.state === "complete" ? "" : ".partial"}.ndjson`;
    link.click();
    URL.revokeObjectURL(link.href);
  }

  function ending() {
    const goOn = (label = "Go on") => button(label, () => read.run(), { class: "primary" });
    const rest = "Going on reads what follows, with nothing repeated or left out.";
    if (read.problem?.code === "data_lost") {
      return problemNotice(
        read.problem,
        button("Skip what is lost", () => read.run({ on_data_loss: "skip" })),
      );
    }
    if (read.problem?.code === "group_not_found" && String(options.from).startsWith("group:")) {
      const fromTheStart = () => read.run({ if_uncommitted: "earliest" });
      return problemNotice(read.problem, button("Count all as unread", fromTheStart));
    }
    if (read.problem) return problemNotice(read.problem, goOn(read.plan ? "Go on" : "Try again"));
    if (read.state === "limited") return notice("warn", "Stopped at the limit", rest, goOn());
    if (read.state === "cancelled") return notice("warn", "Cancelled before the end", rest, goOn());
    const advice = "Narrow the range, or copy the read as curl and write it to a file.";
    return read.state === "full" && notice("warn", "Stopped: a tab holds no more than 1 GiB", advice);
  }

  function remarks() {
    const notes = [...new Set(read.plan?.partitions.map(({ note }) => NOTES[note ?? ""]))];
    const failed = `The filter failed on ${counted(read.filterErrors, "record")}, which count as no match.`;
    const lost = "Records that retention removed were skipped.";
    const all = [...notes, read.filterErrors > 0 && failed, read.hasLost && lost].filter(Boolean);
    return all.length > 0 && h("p.remarks.muted", null, all.join(" "));
  }

  function body() {
    if (read.lines.length) return [table("records", COLUMNS, rows.drawn), pager.draw(read.lines.length)];
    if (read.state === "running") return loading("Reading…");
    return (
      read.state === "complete" &&
      empty("No records", "The range is empty, or nothing in it matches. Widen it.")
    );
  }

  function card() {
    const isRunning = read.state === "running";
    const tone = isRunning ? "info" : read.state === "complete" ? "good" : read.problem ? "bad" : "warn";
    const state = isRunning ? `Reading · ${Math.floor(100 * read.progress)}%` : words(read.state);
    return h(
      "section.card",
      null,
      h(
        "div.toolbar",
        null,
        h(
          "div.title",
          null,
          h("h2", null, counted(read.lines.length, "record")),
          h("span.badge", { class: tone }, state),
        ),
        h(
          "div.actions",
          null,
          isRunning && button("Cancel", () => read.cancel(), { key: "cancel" }),
          read.lines.length > 0 && button([icon("download"), "Download"], download),
        ),
      ),
      h("progress", { class: tone, value: read.progress, "aria-label": "Share of the range that is read" }),
      remarks(),
      body(),
    );
  }

  function draw() {
    fillPage();
    return [
      ending(),
      (read.plan || !read.problem) && card(),
      opened && dialog("Record", () => open(null), recordDetail(opened)),
    ];
  }

  read.run();
  return { draw, cancel: () => read.cancel() };
}
