// A reset's partitions, with before and after drawn on the same bar.

/** @import { Move, PartitionLag, Reset } from "../core/answers.js" */
/** @import { Pager } from "../parts/table.js" */
import { h } from "../core/dom.js";
import { count, counted, inBothZones, words } from "../core/format.js";
import { legend, moveBar, partitionName } from "../parts/logbar.js";
import { figureCell, table } from "../parts/table.js";

const COLUMNS = {
  name: "Partition",
  log: "Log",
  "number before": "Before",
  "number after": "After",
  "number change": "Change",
};

/** @type {Record<string, string>} */
const NOTES = {
  clamped: "The target lies outside the log, so this is its nearest end",
  maybe_expired: "Older records have expired, so this is the log's start",
  no_later_record: "No record is that recent, so this is the log's end",
};

/** @param {Move} move */
export function isMove({ before, after }) {
  return before !== after;
}

/**
 * Ends the sentence "The group will…".
 * @param {Reset} reset
 */
export function effect({ replays, skips }) {
  const parts = [
    replays > 0 && `replay ${counted(replays, "offset")}`,
    skips > 0 && `skip ${counted(skips, "unread offset")}`,
  ];
  return parts.filter(Boolean).join(" and ") || "start from the commits below";
}

/**
 * @param {string} title
 * @param {Reset} reset
 * @param {PartitionLag[]} logs
 * @param {Pager} pager
 */
export function movesCard(title, { partitions, resolved_time }, logs, pager) {
  const rank = (/** @type {Move} */ move) => (move.skips > 0 ? 0 : isMove(move) ? 1 : 2);
  const skipsFirst = partitions.toSorted((a, b) => rank(a) - rank(b));
  const row = (/** @type {Move} */ move) => {
    const log = logs.find(({ topic, partition }) => topic === move.topic && partition === move.partition);
    const note = move.note && h("div.caption", null, NOTES[move.note] ?? words(move.note));
    return h(
      "tr",
      null,
      h("td.name", null, partitionName(move)),
      h("td.log", null, moveBar(log, move), note),
      figureCell("before muted", "Before", String(move.before ?? "none")),
      figureCell("after", "After", String(move.after ?? "none")),
      h("td.number.change", null, change(move)),
    );
  };
  const time =
    resolved_time && h("p.muted", null, `To ${inBothZones(Date.parse(resolved_time)).join(" · ")}`);
  const key = legend(["expired", "consumed", "replayed", "skipped", "unread"], {
    before: "Before",
    commit: "After",
  });
  return h(
    "section.card",
    null,
    h("div.toolbar", null, h("div", null, h("h2", null, title), time), key),
    table("moves", COLUMNS, pager.cut(skipsFirst).map(row)),
    pager.draw(partitions.length),
  );
}

/** @param {Move} move */
function change(move) {
  if (move.replays > 0) return h("span.badge.replay", null, `replays ${count(move.replays)}`);
  if (move.skips > 0) return h("span.badge.bad", null, `skips ${count(move.skips)}`);
  if (!isMove(move)) return h("span.muted", null, "stays");
  return h(
    "span.badge.plain",
    null,
    move.after == null ? "commit removed" : move.before == null ? "first commit" : "moves",
  );
}
