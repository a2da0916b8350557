// A group's partitions, one bar each.

/** @import { PartitionLag } from "../core/answers.js" */
import { h } from "../core/dom.js";
import { count, duration, NONE, words } from "../core/format.js";
import { button } from "../parts/controls.js";
import { lagBar, partitionName } from "../parts/logbar.js";
import { figureCell, table } from "../parts/table.js";

const COLUMNS = {
  name: "Partition",
  log: "Log",
  "number lag": "Lag",
  "number age": "Time lag",
  owner: "Owner",
  act: "Record",
};

/**
 * Sorts in place. Healthy rows keep their order, so that they do not jump on each refresh, unless there
 * are too many to take in at once.
 * @param {PartitionLag[]} rows
 * @param {boolean} byLag
 */
export function troubleFirst(rows, byLag) {
  const rank = (/** @type {PartitionLag} */ row) => (row.stalled ? 0 : row.error || row.cause ? 1 : 2);
  rows.sort((a, b) => rank(a) - rank(b) || (byLag || a.stalled ? Number(b.lag) - Number(a.lag) : 0));
}

/**
 * @param {PartitionLag[]} rows
 * @param {(row: PartitionLag) => boolean} mayRead
 * @param {(row: PartitionLag) => void} showNext
 */
export function partitionTable(rows, mayRead, showNext) {
  const drawRow = (/** @type {PartitionLag} */ row) => {
    const hasNext = !row.drained && !row.ahead && !row.error;
    const label = row.stalled ? "Stuck record" : "Next record";
    const owner = row.owner && [
      h("div", { title: row.owner.client_id }, row.owner.client_id),
      h("small", null, row.owner.host.replace(/^\//, "")),
    ];
    return h(
      "tr",
      { key: `${row.topic} ${row.partition}`, class: row.stalled && "trouble" },
      h("td.name", null, partitionName(row)),
      h("td.log", null, lagBar(row), caption(row)),
      figureCell("lag", "Lag", count(row.lag)),
      figureCell("age", "Time lag", duration(row.time_lag_ms)),
      h("td.owner", null, owner ?? h("span.muted", null, "Unassigned")),
      h("td.act", null, hasNext && mayRead(row) && button(label, () => showNext(row), { class: "small" })),
    );
  };
  return table("partitions", COLUMNS, rows.map(drawRow));
}

/** @param {PartitionLag} row */
function caption(row) {
  if (row.error) return h("div.caption.loss", null, row.error.detail);
  const remarks = [
    row.stalled && `stalled ${duration(row.stalled_for_ms)}`,
    row.ahead ? "past the end" : row.cause && row.cause !== "stuck" && words(row.cause).toLowerCase(),
    Boolean(row.expired) && `${count(row.expired)} expired`,
  ].filter(Boolean);
  return h(
    "div.caption",
    null,
    h(
      "span",
      null,
      row.committed == null ? "no commit" : ["commit ", h("b", null, String(row.committed))],
      remarks.length > 0 && h("span.loss", null, ` · ${remarks.join(" · ")}`),
    ),
    h("span", null, `log ${row.start ?? NONE}–${row.end ?? NONE}`),
  );
}
