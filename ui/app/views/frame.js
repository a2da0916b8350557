// The bar above every view: where to go, which cluster, who is calling, and the theme.

/** @import { Caller, Cluster } from "../core/answers.js" */
/** @import { Children } from "../core/dom.js" */
import { token } from "../core/api.js";
import { h } from "../core/dom.js";
import { may } from "../core/rights.js";
import { currentRoute, href } from "../core/route.js";
import { button, iconButton, select } from "../parts/controls.js";

/** @typedef {{ caller: Caller, clusters: Cluster[] }} Session */

const THEME = "kafspan.theme";
const page = document.documentElement;
page.dataset.theme = localStorage.getItem(THEME) ?? "system";

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const opposite = system === "dark" ? "light" : "dark";
  page.dataset.theme = page.dataset.theme === opposite ? "system" : opposite;
  localStorage.setItem(THEME, page.dataset.theme);
}

function signOut() {
  sessionStorage.clear();
  location.reload();
}

/**
 * @param {Session | null} session
 * @param {Children} content
 */
export function frame(session, content) {
  const logo = h("img", { src: "ui/icon.svg", alt: "", width: 24, height: 24 });
  const bar = h(
    "div.bar-inner",
    null,
    h("a.brand", { href: href([]), "aria-label": "kafspan" }, logo, h("span", null, "kafspan")),
    session && sections(session.caller),
    h(
      "div.bar-end",
      null,
      session && session.clusters.length > 1 && clusterSwitch(session.clusters),
      session && token.get() && h("span.caller.muted", null, session.caller.name),
      session && token.get() && button("Sign out", signOut, { class: "quiet" }),
      iconButton("theme", "Switch between light and dark", switchTheme),
    ),
  );
  return [h("header.bar", null, bar), h("main", null, content)];
}

/** @param {Caller} caller */
function sections(caller) {
  const [current = may(caller, "lag") ? "groups" : "records"] = currentRoute().path;
  const link = (/** @type {string} */ section, /** @type {string} */ label) =>
    h("a", { href: href([section]), "aria-current": section === current && "page" }, label);
  return h(
    "nav.sections",
    { "aria-label": "Sections" },
    may(caller, "lag") && link("groups", "Groups"),
    may(caller, "read") && link("records", "Records"),
    h("a", { href: "docs" }, "API"),
  );
}

/** @param {Cluster[]} clusters */
function clusterSwitch(clusters) {
  const { path, query } = currentRoute();
  const options = Object.fromEntries(clusters.map(({ cluster }) => [cluster, cluster]));
  // A group's name means nothing in another cluster, so a switch starts at the top of the section.
  const go = (/** @type {string} */ cluster) => location.assign(href(path.slice(0, 1), { cluster }));
  return select(options, query.cluster ?? "", go, { "aria-label": "Cluster", title: "Cluster" });
}
