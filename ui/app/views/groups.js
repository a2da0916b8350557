// Who is behind?

/** @import { Failure, GroupRow, Status } from "../core/answers.js" */
/** @import { Loaded, Page, View } from "../core/page.js" */
import { h } from "../core/dom.js";
import { count, counted, duration, NONE, words } from "../core/format.js";
import { REFRESH_MS, watch } from "../core/page.js";
import { href, remember } from "../core/route.js";
import { addSample, trendOf } from "../core/trend.js";
import { button } from "../parts/controls.js";
import { curlButton } from "../parts/dialog.js";
import { heading } from "../parts/heading.js";
import { icon } from "../parts/icons.js";
import { sparkline } from "../parts/plot.js";
import { empty, liveMark, notice, whenLoaded } from "../parts/states.js";
import { statusBadge, STATUSES, totalLag, worstFirst } from "../parts/status.js";
import { figureCell, Pager, table } from "../parts/table.js";

const COLUMNS = {
  name: "Group",
  status: "Status",
  "number lag": "Lag",
  "number age": "Time lag",
  trend: "Trend",
  state: "State",
};

/**
 * @param {Page} page
 * @returns {View}
 */
export function groupsView(page) {
  const { cluster } = page;
  const pager = new Pager(page.redraw);
  const shown = { search: page.query.search ?? "", status: page.query.status ?? "" };
  // With `max_age`, any number of open dashboards cost the brokers one sweep per refresh.
  const call = { path: "v1/groups", query: { cluster, max_age: `${REFRESH_MS}ms` } };
  /** @type {Loaded<{ groups: GroupRow[], error: Failure | null }>} */
  const answer = watch(page, call, ({ groups }) => {
    groups.sort(worstFirst);
    for (const row of groups) addSample(cluster, row);
  });

  /** @param {Partial<typeof shown>} change */
  function narrow(change) {
    remember(Object.assign(shown, change));
    pager.first = 0;
    page.redraw();
  }

  /** @param {GroupRow[]} groups */
  function list(groups) {
    if (!groups.length) {
      const text = "A group appears here once a consumer joins it or commits, if your rights cover its name.";
      return h("div.card", null, empty("No consumer groups", text));
    }
    const search = shown.search.trim().toLowerCase();
    const named = groups.filter(({ group }) => group.toLowerCase().includes(search));
    const rows = named.filter(({ status }) => !shown.status || status === shown.status);
    const clear = button("Show all groups", () => narrow({ search: "", status: "" }));
    return h(
      "section.card",
      null,
      h("div.toolbar", null, searchBox(), statusFilter(named)),
      rows.length
        ? table("groups", COLUMNS, pager.cut(rows).map(groupRow))
        : empty("No group matches", "Try a shorter part of the name, or another status.", clear),
      pager.draw(rows.length),
    );
  }

  function searchBox() {
    const oninput = (/** @type {{ target: HTMLInputElement }} */ { target }) =>
      narrow({ search: target.value });
    const label = "Search groups";
    const input = h("input", {
      type: "search",
      placeholder: label,
      "aria-label": label,
      value: shown.search,
      oninput,
    });
    return h("div.search", null, icon("search"), input);
  }

  /** @param {GroupRow[]} groups */
  function statusFilter(groups) {
    const chip = (/** @type {string} */ status, /** @type {string} */ label, /** @type {number} */ total) =>
      button([label, h("span.tally", null, count(total))], () => narrow({ status }), {
        key: status,
        class: "chip",
        "aria-pressed": String(shown.status === status),
      });
    const chips = Object.entries(STATUSES).map(([status, { label }]) => {
      const total = groups.filter((row) => row.status === status).length;
      return (total > 0 || shown.status === status) && chip(status, label, total);
    });
    return h("div.chips", { role: "group", "aria-label": "Status" }, chip("", "All", groups.length), chips);
  }

  /** @param {GroupRow} row */
  function groupRow(row) {
    const { tone } = STATUSES[row.status];
    return h(
      "tr",
      { key: row.group, class: row.status === "stalled" && "trouble" },
      h("td.name", null, h("a.row-link", { href: href(["groups", row.group]), title: row.group }, row.group)),
      h("td.status", null, statusBadge(row.status), row.cause && h("div.caption", null, words(row.cause))),
      figureCell("lag", "Lag", totalLag(row)),
      figureCell("age", "Time lag", duration(row.time_lag_ms)),
      h("td.trend", null, sparkline(trendOf(cluster, row.group), tone)),
      h("td.state.muted", null, row.state ? words(row.state) : NONE),
    );
  }

  const title = "Consumer groups";
  const draw = () => [
    heading(
      { title, summary: answer.value && summary(answer.value.groups) },
      liveMark(answer),
      curlButton(call),
    ),
    whenLoaded(answer, "Asking Kafka for its groups…", ({ groups, error }) => [
      error && notice("warn", "Groups may be missing", error.detail),
      list(groups),
    ]),
  ];
  return { title, draw };
}

/** @param {GroupRow[]} groups */
function summary(groups) {
  if (!groups.length) return null;
  /** @type {Status[]} */
  const watched = ["stalled", "falling_behind", "unknown"];
  const parts = watched.flatMap((status) => {
    const total = groups.filter((row) => row.status === status).length;
    const label = status === "unknown" ? "still being measured" : STATUSES[status].label.toLowerCase();
    return total ? `${count(total)} ${label}` : [];
  });
  return `${counted(groups.length, "group")}: ${parts.join(", ") || "none stalled or falling behind"}.`;
}
