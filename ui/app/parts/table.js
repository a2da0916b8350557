// Tables show one page at a time, so drawing costs the same for ten rows as for a million.

/** @import { Child, Children } from "../core/dom.js" */
import { h } from "../core/dom.js";
import { count } from "../core/format.js";
import { iconButton } from "./controls.js";

export const PAGE_ROWS = 50;

/**
 * @param {string} name the table's class
 * @param {Record<string, string>} columns each column's classes, to its heading
 * @param {Children} rows
 */
export function table(name, columns, rows) {
  const heads = Object.entries(columns).map(([kind, text]) => h("th", { class: kind, scope: "col" }, text));
  return h("table", { class: name }, h("thead", null, h("tr", null, heads)), h("tbody", null, rows));
}

/**
 * A figure that takes its heading along when a phone stacks the row.
 * @param {string} kind
 * @param {string} label
 * @param {Child} content
 */
export function figureCell(kind, label, content) {
  return h("td.number", { class: kind, "data-label": label }, content);
}

export class Pager {
  first = 0;
  #onTurn;

  /** @param {() => void} onTurn */
  constructor(onTurn) {
    this.#onTurn = onTurn;
  }

  /**
   * @template T
   * @param {T[]} rows
   */
  cut(rows) {
    this.first = Math.min(this.first, lastPage(rows.length));
    return rows.slice(this.first, this.first + PAGE_ROWS);
  }

  /** @param {number} total */
  draw(total) {
    if (total <= PAGE_ROWS) return null;
    const turn = (/** @type {"first" | "previous" | "next" | "last"} */ name, /** @type {number} */ to) => {
      const first = Math.max(0, Math.min(to, lastPage(total)));
      const go = () => {
        this.first = first;
        this.#onTurn();
      };
      return iconButton(name, `Go to the ${name} page`, go, {
        "aria-disabled": String(first === this.first),
      });
    };
    const last = Math.min(total, this.first + PAGE_ROWS);
    return h(
      "nav.pager",
      { "aria-label": "Pages" },
      h("span", null, `${count(this.first + 1)}–${count(last)} of ${count(total)}`),
      turn("first", 0),
      turn("previous", this.first - PAGE_ROWS),
      turn("next", this.first + PAGE_ROWS),
      turn("last", total),
    );
  }
}

/** @param {number} total */
function lastPage(total) {
  return Math.max(0, Math.ceil(total / PAGE_ROWS) - 1) * PAGE_ROWS;
}
