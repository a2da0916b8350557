// Picks what a reset is to do. Nothing here changes a commit: the most it does is ask for a plan.

/** @import { GroupLag } from "../core/answers.js" */
/** @import { Loaded, Page, View } from "../core/page.js" */
import { ask, pathOf } from "../core/api.js";
import { h } from "../core/dom.js";
import { instant } from "../core/format.js";
import { load } from "../core/page.js";
import { href, remember } from "../core/route.js";
import { button, field, form, segments, timeFields } from "../parts/controls.js";
import { curlButton } from "../parts/dialog.js";
import { heading } from "../parts/heading.js";
import { whenLoaded } from "../parts/states.js";
import { resetSteps } from "./reset-steps.js";

const TARGETS = { time: "A time", earliest: "The start", latest: "The end", offset: "An offset" };
const MINUTES_AGO = { "5 min": 5, "15 min": 15, "1 hour": 60, "6 hours": 360, "1 day": 1440 };

/**
 * @param {Page} page
 * @param {string} group
 * @returns {View}
 */
export function resetView(page, group) {
  const { cluster, query } = page;
  const choice = {
    target: query.target ?? "time",
    time: query.time ?? instant(Date.now() - 15 * 60_000),
    offset: query.offset ?? "",
    direction: query.direction ?? "",
    keepState: false,
    // Each is `topic` or `topic:partition`. A topic's name has no spaces.
    topics: query.topics?.split(" ") ?? [],
  };
  const linked = [...choice.topics];
  /** @type {Loaded<GroupLag>} */
  const lag = load(page, async () => {
    const answer = await ask({ path: pathOf("groups", group, "lag"), query: { cluster } }, page.signal);
    if (!lag.value && !linked.length) choice.topics = resettable(answer);
    return answer;
  });
  const steps = resetSteps(page, group, lag, (change) => {
    edit({ direction: choice.direction, ...change });
    preview();
  });

  /** @param {GroupLag} answer */
  function resettable({ partitions }) {
    return [...new Set(partitions.map(({ topic }) => topic))].filter((topic) => page.may("reset", { topic }));
  }

  function call() {
    const { target, time, offset, topics, direction, keepState } = choice;
    const to = target === "time" ? time : target === "offset" ? `offset:${offset}` : target;
    const body = JSON.stringify({
      cluster,
      topics,
      to,
      direction: direction || undefined,
      keep_state: keepState || undefined,
    });
    return { path: pathOf("groups", group, "reset"), body };
  }

  /**
   * Any edit withdraws the plan, so the plan on show is always that of the form.
   * @param {Partial<typeof choice>} change
   */
  function edit(change) {
    Object.assign(choice, { direction: "", keepState: false }, change);
    steps.withdraw();
    page.redraw();
  }

  function preview() {
    const { target, topics, direction } = choice;
    const place = target === "time" || target === "offset" ? { [target]: choice[target] } : {};
    remember({ topics: topics.join(" "), target, ...place, direction });
    steps.preview(call());
  }

  /** @param {string} topic */
  function topicBox(topic) {
    const checked = choice.topics.includes(topic);
    const onchange = () =>
      edit({ topics: checked ? choice.topics.filter((t) => t !== topic) : [...choice.topics, topic] });
    const box = h("input", { type: "checkbox", checked, onchange });
    return h("label.check", { key: topic }, box, topic.replace(":", ", partition "));
  }

  function targetFields() {
    if (choice.target === "offset") {
      const digits = { required: true, inputmode: "numeric", pattern: "[0-9]+" };
      return h(
        "div.fields",
        null,
        field("Offset", choice.offset, (offset) => edit({ offset }), digits),
      );
    }
    const shortcuts = Object.entries(MINUTES_AGO).map(([label, minutes]) =>
      button(label, () => edit({ time: instant(Date.now() - minutes * 60_000) }), { class: "chip" }),
    );
    return (
      choice.target === "time" &&
      h(
        "div.fields",
        null,
        timeFields("Time", choice.time, (time) => edit({ time }), { required: true }),
        h("fieldset.field", null, h("legend", null, "Or this long ago"), h("div.chips", null, shortcuts)),
      )
    );
  }

  /** @param {GroupLag} answer */
  function picker(answer) {
    const boxes = [...new Set([...linked, ...resettable(answer)])].map(topicBox);
    const submit = {
      type: "submit",
      class: !steps.hasAnswer() && "primary",
      disabled: !choice.topics.length,
    };
    return form(
      preview,
      h(
        "div.fields",
        null,
        segments("Move the commits to", TARGETS, choice.target, (target) => edit({ target })),
        h("fieldset.field.grow", null, h("legend", null, "On these topics"), h("div.chips", null, boxes)),
      ),
      targetFields(),
      h(
        "div.actions",
        null,
        h("button.button", submit, "Preview"),
        h(
          "span.muted",
          null,
          choice.topics.length ? "A preview changes nothing." : "Pick at least one topic.",
        ),
      ),
    );
  }

  function draw() {
    /** @type {[string, string][]} */
    const trail = [
      ["Groups", href(["groups"])],
      [group, href(["groups", group])],
    ];
    const summary = [
      "Move the commits of ",
      h("b", null, group),
      cluster && [" in ", h("b", null, cluster)],
      ".",
    ];
    return [
      heading({ trail, title: "Reset offsets", summary }, curlButton(call())),
      whenLoaded(lag, "Looking up the group's topics…", (answer) => [picker(answer), steps.draw()]),
    ];
  }

  if (query.target && linked.length) preview();
  return { title: `Reset ${group}`, draw };
}
