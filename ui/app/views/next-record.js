// The record that a group reads next on one partition.

/** @import { Page } from "../core/page.js" */
import { pathOf, send } from "../core/api.js";
import { h } from "../core/dom.js";
import { parse } from "../core/json.js";
import { load } from "../core/page.js";
import { href } from "../core/route.js";
import { curlButton, dialog } from "../parts/dialog.js";
import { recordDetail } from "../parts/record.js";
import { empty, whenLoaded } from "../parts/states.js";

/**
 * @param {Page} page
 * @param {string} group
 * @param {{ topic: string, partition: string, offset: string }} place
 * @param {() => void} onClose
 */
export function nextRecordDialog(page, group, { topic, partition, offset }, onClose) {
  const query = { cluster: page.cluster, partitions: partition, from: `offset:${offset}`, limit: 1 };
  const call = { path: pathOf("topics", topic, "records"), query };
  const answer = load(page, async () => (await send(call, page.signal)).text());

  /** @param {string} line */
  function content(line) {
    if (!line) {
      return empty(
        "No record to read yet",
        "Only transaction markers, or an open transaction, follow this offset.",
      );
    }
    const onward = href(["records"], { topic, range: "unread", group, partitions: partition });
    // Markers and compaction leave gaps, so the record may lie past the commit.
    const after = String(BigInt(parse(line).offset) + 1n);
    const skip = href(["groups", group, "reset"], {
      topics: `${topic}:${partition}`,
      target: "offset",
      offset: after,
    });
    return [
      recordDetail(line),
      h(
        "div.actions",
        null,
        curlButton(call),
        h("a.button", { href: onward }, "Records from here"),
        page.may("reset", { topic, group }) && h("a.button", { href: skip }, "Preview skipping it"),
      ),
    ];
  }

  return () => [
    dialog(`Next record for ${group}`, onClose, whenLoaded(answer, "Fetching the record…", content)),
  ];
}
