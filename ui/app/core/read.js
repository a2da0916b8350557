// One read: streams it, keeps its lines, and knows how to go on after a limit, a failure or a cancel.

/** @import { Failure, Plan } from "./answers.js" */
/** @import { Query } from "./api.js" */
import { pathOf, Problem, send } from "./api.js";
import { parse } from "./json.js";
import { Lines } from "./lines.js";

/** The most that one tab holds; a larger read belongs in a file. */
const MAX_BYTES = 2 ** 30;
/** The longest that the stream keeps the page from drawing. */
const SLICE_MS = 20;
const RECORD = /^\{"topic":"[^"]*","partition":(\d+),"offset":(\d+)/;

export class Read {
  /** @type {"running" | "complete" | "limited" | "cancelled" | "failed" | "full"} */
  state = "running";
  lines = new Lines();
  /** @type {Problem | null} */
  problem = null;
  /** @type {Plan | null} the first part's, which covers the whole read */
  plan = null;
  /** @type {number | null} offsets still to scan, as last reported */
  remaining = null;
  /** Records on which the filter failed. */
  filterErrors = 0;
  hasLost = false;

  /** @type {Plan | null} */
  #partPlan = null;
  /** @type {Map<number, string>} the last offset that arrived in this part, per partition */
  #arrived = new Map();
  #stop = new AbortController();
  #topic;
  #next;
  #page;

  /**
   * @param {{ signal: AbortSignal, redraw: () => void }} page
   * @param {string} topic
   * @param {Query} options
   */
  constructor(page, topic, options) {
    this.#page = page;
    this.#topic = topic;
    this.#next = options;
  }

  /** The share of the offsets that is done. */
  get progress() {
    if (this.state === "complete") return 1;
    if (!this.plan) return 0;
    const total = offsetsIn(this.plan);
    const behind = offsetsIn({ partitions: this.#rest() });
    return total ? 1 - Math.min(behind, this.remaining ?? behind) / total : 0;
  }

  cancel() {
    this.#stop.abort();
  }

  /**
   * Reads the next part: at first the whole request, later whatever the last part left.
   * @param {Query} [more] further options
   */
  async run(more) {
    this.#next = { ...this.#next, ...more };
    Object.assign(this, { state: "running", problem: null });
    this.#stop = new AbortController();
    this.#page.redraw();
    try {
      await this.#stream();
      if (this.state === "running") throw new Error("the stream ended without its summary");
    } catch (thrown) {
      // Still running means that no last line came, so only this side knows where to go on.
      if (this.state === "running") this.#breakOff(thrown);
    }
    this.#page.redraw();
  }

  async #stream() {
    const body = JSON.stringify({ ...this.#next, events: true });
    const call = { path: pathOf("topics", this.#topic, "records"), body };
    const response = await send(call, AbortSignal.any([this.#stop.signal, this.#page.signal]));
    const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
    let [unfinished, restAt] = ["", performance.now() + SLICE_MS];
    for (let chunk; (chunk = (await reader?.read())?.value) !== undefined;) {
      const lines = chunk.split("\n");
      lines[0] = unfinished + lines[0];
      unfinished = lines.pop() ?? "";
      this.lines.add(lines.filter((line) => this.#take(line)));
      this.#page.redraw();
      if (this.state === "running" && this.lines.bytes > MAX_BYTES) {
        this.state = "full";
        return this.cancel();
      }
      if (performance.now() > restAt && !document.hidden) {
        await new Promise((wake) => setTimeout(wake));
        restAt = performance.now() + SLICE_MS;
      }
    }
  }

  /**
   * Notes what the line says, and tells whether it is a record. Records are parsed only when shown.
   * @param {string} line
   */
  #take(line) {
    const [, partition, offset] = RECORD.exec(line) ?? [];
    if (offset) {
      this.#arrived.set(Number(partition), offset);
      return true;
    }
    const { plan, progress, summary, error } = parse(line);
    if (plan) {
      this.plan ??= plan;
      this.#partPlan = plan;
      this.#arrived.clear();
    }
    if (progress) this.remaining = Number(progress.remaining);
    if (summary) this.#end(summary.complete ? "complete" : "limited", summary);
    if (error) this.#end("failed", error);
    return false;
  }

  /**
   * @param {Read["state"]} state
   * @param {Partial<Failure> & { resume_body?: Query | null, filter_errors?: number, lost?: unknown[] }} last
   */
  #end(state, { code, detail, resume_body, filter_errors, lost }) {
    this.state = state;
    this.filterErrors += filter_errors ?? 0;
    this.hasLost ||= !code && Boolean(lost?.length);
    if (code && detail) this.problem = new Problem(code, detail);
    this.#next = resume_body ?? this.#afterArrived();
  }

  /** @param {unknown} thrown */
  #breakOff(thrown) {
    this.state = this.#stop.signal.aborted ? "cancelled" : "failed";
    if (this.state === "failed") this.problem = Problem.from(thrown);
    this.#next = this.#afterArrived();
  }

  /** The options that read what follows the last record that arrived. */
  #afterArrived() {
    if (!this.#partPlan) return this.#next;
    const offsets = (/** @type {"from" | "to"} */ end) =>
      `offsets:${this.#rest().map((span) => `${span.partition}=${span[end]}`)}`;
    const frozen = { from: offsets("from"), to: offsets("to"), topic_id: this.#partPlan.topic_id };
    return { ...this.#next, ...frozen, resumed: true, reference_group: undefined, partitions: undefined };
  }

  #rest() {
    return (this.#partPlan?.partitions ?? []).map((span) => {
      const last = this.#arrived.get(span.partition);
      return last ? { ...span, from: BigInt(last) + 1n } : span;
    });
  }
}

/** @param {Pick<Plan, "partitions">} plan */
function offsetsIn({ partitions }) {
  return partitions.reduce((sum, { from, to }) => sum + Math.max(0, Number(to) - Number(from)), 0);
}
