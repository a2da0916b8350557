// One group: where each partition's commit stands, and on which record it is stuck.

/** @import { GroupLag, PartitionLag } from "../core/answers.js" */
/** @import { Loaded, Page, View } from "../core/page.js" */
import { pathOf } from "../core/api.js";
import { h } from "../core/dom.js";
import { count, counted, duration, words } from "../core/format.js";
import { watch } from "../core/page.js";
import { href, remember } from "../core/route.js";
import { addSample, trendOf } from "../core/trend.js";
import { button } from "../parts/controls.js";
import { curlButton } from "../parts/dialog.js";
import { heading, stat } from "../parts/heading.js";
import { icon } from "../parts/icons.js";
import { legend } from "../parts/logbar.js";
import { plot } from "../parts/plot.js";
import { empty, liveMark, notice, whenLoaded } from "../parts/states.js";
import { statusBadge, STATUSES, totalLag } from "../parts/status.js";
import { PAGE_ROWS, Pager } from "../parts/table.js";
import { nextRecordDialog } from "./next-record.js";
import { partitionTable, troubleFirst } from "./partitions.js";

/**
 * @param {Page} page
 * @param {string} group
 * @returns {View}
 */
export function groupView(page, group) {
  const { cluster } = page;
  const pager = new Pager(page.redraw);
  const call = { path: pathOf("groups", group, "lag"), query: { cluster } };
  /** @type {Loaded<GroupLag>} */
  const answer = watch(page, call, (lag) => {
    troubleFirst(lag.partitions, lag.partitions.length > PAGE_ROWS);
    addSample(cluster, lag);
  });
  /** @type {View["draw"] | null} */
  let record = null;

  /** @param {{ topic?: string, partition?: string, offset?: string }} place */
  function showRecord({ topic, partition, offset }) {
    const place =
      topic && partition && offset && page.may("read", { topic }) ? { topic, partition, offset } : null;
    record = place && nextRecordDialog(page, group, place, () => showRecord({}));
    remember(place ?? {});
    page.redraw();
  }

  /** @param {PartitionLag} row */
  function showNext({ topic, partition, start, committed, expired }) {
    showRecord({
      topic,
      partition: String(partition),
      offset: String(expired ? start : (committed ?? start)),
    });
  }

  /** @param {GroupLag} lag */
  function causeNotice({ cause, detail, partitions }) {
    const stalled = partitions.filter((row) => row.stalled);
    const worst = stalled.find((row) => row.cause === cause);
    if (!worst) return cause && notice(cause === "ahead" ? "bad" : "warn", words(cause), detail);
    const text = [
      worst.committed == null
        ? `Records have waited for ${duration(worst.stalled_for_ms)}. `
        : `Its commit has stood at offset ${worst.committed} for ${duration(worst.stalled_for_ms)}. `,
      detail,
      stalled.length > 1 && ` Also stalled: ${counted(stalled.length - 1, "other partition")}.`,
    ];
    const show =
      cause !== "open_transaction" &&
      page.may("read", { topic: worst.topic }) &&
      button("Show the stuck record", () => showNext(worst), { class: "primary" });
    return notice("bad", `Partition ${worst.partition} of ${worst.topic} is stalled`, text, show);
  }

  /** @param {GroupLag} lag */
  function overview(lag) {
    const drains = lag.catch_up_ms == null ? undefined : `drains in about ${duration(lag.catch_up_ms)}`;
    return h(
      "div.overview",
      null,
      h(
        "dl.card.stats",
        null,
        stat("Lag", totalLag(lag), drains ?? "offsets behind"),
        stat("Time lag", duration(lag.time_lag_ms), "oldest unread record"),
        stat("Members", count(lag.members), lag.state ? words(lag.state).toLowerCase() : undefined),
        stat(
          "Expired",
          h("span", { class: Boolean(lag.expired) && "loss" }, count(lag.expired)),
          lag.expires_in_ms == null ? "removed unread" : `next in ${duration(Number(lag.expires_in_ms))}`,
        ),
      ),
      h(
        "section.card.chart",
        null,
        h("h2", null, "Lag over time"),
        plot(trendOf(cluster, group), STATUSES[lag.status].tone),
      ),
    );
  }

  /** @param {PartitionLag[]} rows */
  function partitions(rows) {
    if (!rows.length) {
      const text = "The group has no commit and no assignment on a topic that you may see. Start a consumer.";
      return h("div.card", null, empty("No partitions", text));
    }
    const key = legend(["expired", "consumed", "unread"], { commit: "Commit" });
    return h(
      "section.card",
      null,
      h("div.toolbar", null, h("h2", null, "Partitions"), key),
      partitionTable(pager.cut(rows), ({ topic }) => page.may("read", { topic }), showNext),
      pager.draw(rows.length),
    );
  }

  function draw() {
    const lag = answer.value;
    const topics = [...new Set(lag?.partitions.map((row) => row.topic))];
    const more = topics.length > 5 ? ` and ${count(topics.length - 5)} more` : "";
    const summary = topics.length > 0 && `Reads ${topics.slice(0, 5).sort().join(", ")}${more}.`;
    const records = href(["records"], { topic: topics[0], range: "unread", group });
    return [
      heading(
        {
          trail: [["Groups", href(["groups"])]],
          title: group,
          badge: lag && statusBadge(lag.status),
          summary,
        },
        liveMark(answer),
        curlButton(call),
        topics.length > 0 && [
          lag?.kind !== "share" &&
            page.may("read", { topic: topics[0], group }) &&
            h("a.button", { href: records }, icon("list"), "Unread records"),
          page.may("reset", { group }) &&
            h("a.button", { href: href(["groups", group, "reset"]) }, icon("rewind"), "Reset"),
        ],
      ),
      whenLoaded(answer, "Measuring the lag…", (lag) => [
        causeNotice(lag),
        overview(lag),
        partitions(lag.partitions),
      ]),
      record?.(),
    ];
  }

  showRecord(page.query);
  return { title: group, draw };
}
