// Views describe what they want with `h`; `render` patches the page to match. Patching keeps focus and
// selection through a live refresh, and strings only ever become text nodes or attribute values.

/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} Props */
/** @typedef {{ selector: string, props: Props, children: Children }} Shape */
/** @typedef {Shape | string | false | null | undefined | Children} Child */
/** @typedef {Child[]} Children */

const SVG = "http://www.w3.org/2000/svg";

/** @type {WeakMap<Node, Shape>} */
const drawn = new WeakMap();

/**
 * @param {string} selector a tag and its fixed classes: `"a.button.small"`
 * @param {Props | null} [props] attributes and `on…` handlers; `key` tells rows of a list apart, and
 *   `mounted` is called with the element once it is on the page
 * @param {Children} children
 * @returns {Shape}
 */
export function h(selector, props, ...children) {
  return { selector, props: props ?? {}, children };
}

/**
 * @param {Element} root
 * @param {Children} children
 */
export function render(root, children) {
  const focused = document.activeElement;
  patchChildren(root, children);
  // Moving a row that changed its rank blurs what is inside it.
  if (focused instanceof HTMLElement && document.activeElement === document.body) {
    focused.focus({ preventScroll: true });
  }
}

/**
 * @param {Child} child
 * @returns {(Shape | string)[]}
 */
function flatten(child) {
  if (Array.isArray(child)) return child.flatMap(flatten);
  return child ? [child] : [];
}

/** @param {Shape | string | undefined} shape */
function identity(shape) {
  return typeof shape === "object" ? `${shape.selector} ${shape.props.key}` : "text";
}

/**
 * @param {Element} parent
 * @param {Children} children
 */
function patchChildren(parent, children) {
  const spare = Map.groupBy([...parent.childNodes].reverse(), (node) => identity(drawn.get(node)));
  const wanted = flatten(children).map((shape) => ({ shape, kept: spare.get(identity(shape))?.pop() }));
  for (const node of [...spare.values()].flat()) node.remove();

  let next = parent.firstChild;
  for (const { shape, kept } of wanted) {
    const node = kept ?? create(shape, parent);
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
    if (typeof shape !== "string") patch(/** @type {Element} */ (node), shape);
    else if (node.nodeValue !== shape) node.nodeValue = shape;
  }
}

/**
 * @param {Shape | string} shape
 * @param {Element} parent
 * @returns {ChildNode}
 */
function create(shape, parent) {
  if (typeof shape === "string") return document.createTextNode(shape);
  const [tag = ""] = shape.selector.split(".");
  const isSvg = tag === "svg" || parent.namespaceURI === SVG;
  const element = isSvg ? document.createElementNS(SVG, tag) : document.createElement(tag);
  const { mounted } = shape.props;
  if (typeof mounted === "function") queueMicrotask(() => mounted(element));
  return element;
}

/**
 * @param {Element} element
 * @param {Shape} shape
 */
function patch(element, shape) {
  const before = drawn.get(element)?.props ?? {};
  drawn.set(element, shape);
  // Children first: a select takes only a value that one of its options has.
  patchChildren(element, shape.children);

  const classes = [...shape.selector.split(".").slice(1), shape.props.class].filter(Boolean).join(" ");
  if (classes !== (element.getAttribute("class") ?? "")) element.setAttribute("class", classes);

  for (const name of Object.keys({ ...before, ...shape.props })) {
    const value = shape.props[name];
    if (name === "key" || name === "class" || name === "mounted") continue;
    if (name === "value") {
      const isBeingEdited = element === document.activeElement;
      if (!isBeingEdited && Reflect.get(element, name) !== value) Reflect.set(element, name, value);
    } else if (name === "checked" || name.startsWith("on")) Reflect.set(element, name, value ?? null);
    else if (value === before[name]) continue;
    else if (value == null || value === false) element.removeAttribute(name);
    else element.setAttribute(name, value === true ? "" : String(value));
  }
}
