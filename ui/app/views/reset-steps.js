// Preview, confirm, undo. Confirming and undoing send the service's own `apply` and `undo`, untouched.

/** @import { GroupLag, Reset } from "../core/answers.js" */
/** @import { Call } from "../core/api.js" */
/** @import { Loaded, Page } from "../core/page.js" */
import { pathOf, Problem, send } from "../core/api.js";
import { h } from "../core/dom.js";
import { counted, inBothZones } from "../core/format.js";
import { members, parse } from "../core/json.js";
import { button } from "../parts/controls.js";
import { curlButton } from "../parts/dialog.js";
import { loading, notice, problemNotice } from "../parts/states.js";
import { Pager } from "../parts/table.js";
import { effect, isMove, movesCard } from "./moves.js";

/** @typedef {"preview" | "reset" | "undo"} Step */

const WAITING = { preview: "Planning…", reset: "Resetting…", undo: "Undoing…" };
const TITLES = { preview: "Preview", reset: "What changed", undo: "What the undo changed" };

/**
 * Each step's button appears where the last one's was, so the second click of a double click must not count.
 * @param {string} label
 * @param {() => unknown} write
 * @param {string} [look]
 */
function writeButton(label, write, look) {
  const onclick = (/** @type {MouseEvent} */ { detail }) => void (detail < 2 && write());
  return h("button.button", { type: "button", key: label, class: look, onclick }, label);
}

/**
 * The last reset's undo. It is kept for the tab's life, so a reload or a look at the group does not lose it.
 * @param {string} key
 */
function undoSlot(key) {
  /** @type {{ body: string, at: number } | null} */
  let kept = JSON.parse(sessionStorage.getItem(key) ?? "null");
  const set = (/** @type {string | undefined} */ body) => {
    kept = body ? { body, at: Date.now() } : null;
    sessionStorage.removeItem(key);
    try {
      sessionStorage.setItem(key, JSON.stringify(kept));
    } catch {
      // Past the browser's quota it lasts as long as this view; the service has logged it too.
    }
  };
  return { get: () => kept, set };
}

/**
 * @param {Page} page
 * @param {string} group
 * @param {Loaded<GroupLag>} lag
 * @param {(change: { direction?: string, keepState?: boolean }) => void} replan
 */
export function resetSteps(page, group, lag, replan) {
  const path = pathOf("groups", group, "reset");
  const undo = undoSlot(JSON.stringify(["kafspan.undo", page.cluster, group]));
  const pager = new Pager(page.redraw);
  /** @type {{ step: Step, answer?: Reset, apply?: string, problem?: Problem } | null} */
  let current = null;
  const isWriting = () =>
    current !== null && current.step !== "preview" && !current.answer && !current.problem;

  /**
   * @param {Step} step
   * @param {Call} call
   */
  async function run(step, call) {
    if (isWriting()) return;
    /** @type {NonNullable<typeof current>} */
    const mine = (current = { step });
    pager.first = 0;
    page.redraw();
    try {
      // Leaving the view does not abort this: the answer to a write holds its undo.
      const [text] = await Promise.all([
        send(call).then((answer) => answer.text()),
        step === "preview" && lag.reload(),
      ]);
      const fields = members(text);
      Object.assign(mine, { answer: parse(text), apply: fields.get("apply") });
      if (step !== "preview") undo.set(step === "reset" ? fields.get("undo") : undefined);
    } catch (thrown) {
      mine.problem = Problem.from(thrown);
      const halfDone = step === "reset" && members(mine.problem.body).get("undo");
      if (halfDone) undo.set(halfDone);
    }
    page.redraw();
  }

  /**
   * @param {Reset} plan
   * @param {string | undefined} apply
   */
  function verdict(plan, apply) {
    if (plan.blocked_by === "would_skip") {
      return notice(
        "warn",
        "This time lies ahead of some commits",
        `It would skip ${counted(plan.skips, "unread offset")}. Check the time and its zone, or choose:`,
        button("Only rewind", () => replan({ direction: "back" })),
        button("Allow skipping", () => replan({ direction: "any" })),
      );
    }
    if (plan.blocked_by === "streams_state") {
      return notice(
        "warn",
        "This Streams app would count records twice",
        "Its state stores stay as they are. To start afresh, use kafka-streams-application-reset.",
        button("Replay all the same", () => replan({ keepState: true })),
      );
    }
    if (plan.blocked_by || !apply) {
      const text = "Kafka moves commits only while no consumer is running. Stop them, then preview again.";
      return notice("warn", "The group has members", text);
    }
    const moves = plan.partitions.filter(isMove).length;
    if (!moves)
      return notice("plain", "Nothing would move", "Every commit is already there. Pick another target.");
    if (page.isReadOnly) {
      const text = "This service is read-only. To carry it out, use one that runs without --read-only.";
      return notice("plain", `The group would ${effect(plan)}`, text);
    }
    const isLossy = plan.skips > 0;
    const confirm = () => run("reset", { path, body: apply });
    return notice(
      isLossy ? "warn" : "info",
      `The group would ${effect(plan)}`,
      "Confirming writes exactly the offsets below, and is refused if a commit has moved since.",
      writeButton(`Reset ${counted(moves, "partition")}`, confirm, isLossy ? "danger" : "primary"),
    );
  }

  function undoOffer() {
    const kept = undo.get();
    if (!kept || isWriting()) return null;
    const call = { path, body: kept.body };
    const actions = [curlButton(call, "Copy undo"), writeButton("Undo", () => run("undo", call))];
    if (current?.step === "reset" && current.answer) {
      const text = `The group will ${effect(current.answer)}. Undo works until a consumer joins or commits.`;
      return notice("good", "Reset done", text, actions);
    }
    return notice(
      "plain",
      "The last reset can be undone",
      `It was made at ${inBothZones(kept.at)[0]}.`,
      actions,
    );
  }

  function draw() {
    if (!current) return undoOffer();
    const { step, answer, apply, problem } = current;
    const isInDoubt = step !== "preview" && problem?.code === "no_answer";
    return [
      problem && problemNotice(problem),
      isInDoubt &&
        notice("warn", "It may have been carried out", "Look at the group's commits before trying again."),
      undoOffer(),
      !answer && !problem && h("div.card", null, loading(WAITING[step])),
      answer && step === "preview" && verdict(answer, apply),
      answer &&
        step === "undo" &&
        notice("good", "Reset undone", "The commits below were read back from Kafka."),
      answer && movesCard(TITLES[step], answer, lag.value?.partitions ?? [], pager),
    ];
  }

  return {
    draw,
    preview: (/** @type {Call} */ call) => run("preview", call),
    hasAnswer: () => Boolean(current?.answer),
    withdraw() {
      if (!isWriting()) current = null;
    },
  };
}
