// A partition's log as a bar: oldest offset on the left, newest on the right.

/** @import { Int, Move, PartitionLag } from "../core/answers.js" */
import { h } from "../core/dom.js";
import { count } from "../core/format.js";

/** @typedef {keyof typeof KINDS} Kind */
/** @typedef {{ kind: Kind, size: Int }} Stretch */

const KINDS = {
  expired: "Expired",
  consumed: "Consumed",
  unread: "Unread",
  uncommitted: "No commit",
  replayed: "Replayed",
  skipped: "Skipped",
};

/** One unread record in a log of millions must still be seen. */
const LEAST_PERCENT = 1.5;

/**
 * @param {Kind} kind
 * @param {Int} from
 * @param {Int} to
 * @returns {Stretch}
 */
function stretch(kind, from, to) {
  return { kind, size: BigInt(to) - BigInt(from) };
}

/**
 * @param {Int} offset
 * @param {Int} start
 * @param {Int} end
 */
function within(offset, start, end) {
  return offset < start ? start : offset > end ? end : offset;
}

/**
 * The log as it is, with a mark at the commit.
 * @param {PartitionLag} row
 */
export function lagBar({ start, committed, end }) {
  if (start == null || end == null) return bar([], {});
  if (committed == null) return bar([stretch("uncommitted", start, end)], {});
  const at = within(committed, start, end);
  const stretches = [
    stretch("expired", committed, start),
    stretch("consumed", start, at),
    stretch("unread", at, end),
  ];
  return bar(stretches, { commit: committed < start ? 0 : 2 });
}

/**
 * The same log, with the commit before and after a reset and what lies between the two.
 * @param {PartitionLag | undefined} row
 * @param {Move} move
 */
export function moveBar(row, { before, after }) {
  if (row?.start == null || row.end == null) return bar([], {});
  const { start } = row;
  // The log may have grown since it was measured.
  const end = after != null && after > row.end ? after : row.end;
  if (after == null || before == null || after === before) return lagBar({ ...row, end, committed: after });
  const [was, will] = [within(before, start, end), within(after, start, end)];
  const isBack = will < was;
  const [low, high] = isBack ? [will, was] : [was, will];
  const stretches = [
    stretch("expired", before, start),
    stretch("consumed", start, low),
    stretch(isBack ? "replayed" : "skipped", low, high),
    stretch("unread", high, end),
  ];
  return bar(stretches, { before: isBack ? 3 : before < start ? 0 : 2, commit: isBack ? 2 : 3 });
}

/**
 * @param {Stretch[]} stretches
 * @param {{ before?: number, commit?: number }} marks each stands after that many stretches
 */
function bar(stretches, marks) {
  const total = stretches.reduce((sum, { size }) => sum + Math.max(0, Number(size)), 0);
  const widths = stretches.map(({ size }) =>
    size > 0 ? Math.max(LEAST_PERCENT, (100 * Number(size)) / total) : 0,
  );
  const sum = (/** @type {number[]} */ values) => values.reduce((a, b) => a + b, 0);
  const edge = (/** @type {number} */ index) => (100 * sum(widths.slice(0, index))) / (sum(widths) || 1);
  const describe = (/** @type {Stretch} */ { kind, size }) => `${KINDS[kind]}: ${count(size)}`;

  const rects = stretches.map((part, index) => {
    const place = { x: `${edge(index)}%`, width: `${edge(index + 1) - edge(index)}%` };
    return (
      part.size > 0 && h("rect.stretch", { class: part.kind, ...place }, h("title", null, describe(part)))
    );
  });
  const lines = Object.entries(marks).map(([kind, index]) =>
    h("line.mark", { class: kind, x1: `${edge(index)}%`, x2: `${edge(index)}%`, y1: 1, y2: 19 }),
  );
  const label = stretches.flatMap((part) => (part.size > 0 ? describe(part) : [])).join(", ") || "No records";
  return h(
    "svg.logbar",
    { role: "img", "aria-label": label },
    h("rect.stretch", { width: "100%" }),
    rects,
    lines,
  );
}

/**
 * @param {Kind[]} kinds
 * @param {{ before?: string, commit: string }} marks
 */
export function legend(kinds, marks) {
  const item = (/** @type {string} */ kind, /** @type {string} */ label) =>
    h("li", null, h("span.swatch", { class: kind }), label);
  return h(
    "ul.legend",
    null,
    kinds.map((kind) => item(kind, KINDS[kind])),
    Object.entries(marks).map(([kind, label]) => item(kind, label)),
  );
}

/** @param {{ topic: string, partition: number }} row */
export function partitionName({ topic, partition }) {
  return [h("span.topic", { title: topic }, topic), " ", h("span.partition", null, String(partition))];
}
