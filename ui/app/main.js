// Finds out who is calling, then shows the view that the address names.

/** @import { Caller, Cluster } from "./core/answers.js" */
/** @import { Page, View } from "./core/page.js" */
/** @import { Session } from "./views/frame.js" */
import { ask, Problem, refusals } from "./core/api.js";
import { render } from "./core/dom.js";
import { may } from "./core/rights.js";
import { currentRoute, remember } from "./core/route.js";
import { button } from "./parts/controls.js";
import { empty, loading, problemNotice } from "./parts/states.js";
import { frame } from "./views/frame.js";
import { groupView } from "./views/group.js";
import { groupsView } from "./views/groups.js";
import { recordsView } from "./views/records.js";
import { resetView } from "./views/reset.js";
import { signInView } from "./views/sign-in.js";

const root = /** @type {HTMLElement} */ (document.getElementById("app"));

/** @type {Session | null} */
let session = null;
/** @type {View} */
let view;
let leave = new AbortController();
let isDrawPending = false;

function draw() {
  isDrawPending = false;
  render(root, frame(session, view.draw()));
}

function redraw() {
  if (!isDrawPending) requestAnimationFrame(draw);
  isDrawPending = true;
}

/** @param {(signal: AbortSignal) => View} open */
function show(open) {
  leave.abort();
  leave = new AbortController();
  view = open(leave.signal);
  document.title = `${view.title} · kafspan`;
  // Nothing of the last view, such as a field's half-typed text, may be patched into this one.
  root.querySelector("main")?.replaceChildren();
  draw();
}

function navigate() {
  if (!session) return;
  const { caller, clusters } = session;
  const { path, query } = currentRoute();
  if (clusters.length > 1 && !query.cluster) {
    query.cluster = clusters.find((cluster) => cluster.default)?.cluster;
    remember(query);
  }
  const page = {
    query,
    cluster: query.cluster,
    may: may.bind(null, caller),
    isReadOnly: caller.read_only,
    redraw,
  };
  show((signal) => viewAt(path, { ...page, signal }));
  scrollTo(0, 0);
  // Tells a screen reader of the new view, and starts the tab order there.
  root.querySelector("h1")?.focus({ preventScroll: true });
}

/**
 * @param {string[]} path
 * @param {Page} page
 * @returns {View}
 */
function viewAt(path, page) {
  const [section = page.may("lag") ? "groups" : "records", group, action] = path;
  const isReset = section === "groups" && action === "reset";
  if ((section !== "groups" && section !== "records") || (action && !isReset)) {
    return message("No such page", "Check the address, or start from the links above.");
  }
  const right = section === "records" ? "read" : isReset && page.may("lag") ? "reset" : "lag";
  if (!page.may(right, { group })) {
    return message("Not allowed", `This view needs the “${right}” right. Ask whoever runs kafspan for it.`);
  }
  if (section === "records") return recordsView(page);
  if (!group) return groupsView(page);
  return isReset ? resetView(page, group) : groupView(page, group);
}

/**
 * @param {string} title
 * @param {string} text
 * @returns {View}
 */
function message(title, text) {
  return { title, draw: () => [empty(title, text)] };
}

async function start() {
  show(() => ({ title: "Loading", draw: () => [loading("Connecting to kafspan…")] }));
  try {
    /** @type {[Caller, { clusters: Cluster[] }]} */
    const [caller, { clusters }] = await Promise.all([ask({ path: "v1/me" }), ask({ path: "v1/clusters" })]);
    session = { caller, clusters };
    navigate();
  } catch (thrown) {
    const problem = Problem.from(thrown);
    if (problem.code === "unauthenticated") return;
    show(() => ({ title: "Error", draw: () => [problemNotice(problem, button("Try again", start))] }));
  }
}

refusals.addEventListener("unauthenticated", () => {
  session = null;
  show(() => signInView(start));
});
addEventListener("hashchange", navigate);
start();
