// Elements are made here alone, and strings only ever become text nodes.

/** `h("a.pill.good", { href }, "text")`. Children may nest in arrays; null and false are left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

/** Like `fill`, but leaves the element alone while someone's focus or selection is inside it. */
export function refresh(element, ...children) {
  const selection = getSelection();
  const selected = !selection.isCollapsed && element.contains(selection.anchorNode);
  if (!selected && !element.contains(document.activeElement)) fill(element, children);
}

/** Users' text, which may run right to left without turning its neighbours around. */
export const text = (words) => h("bdi", words);

export const card = (title, note, ...content) =>
  h("section.card.stack.tight", h("div", h("h2", title), note && h("p.faint", note)), content);

export const heading = (title, note, ...beside) =>
  h("header.row.apart", h("div", h("h1", title), note && h("p.faint", note)), beside);

export const tile = (label, figure, note) =>
  h("dl.tile", h("dt", label), h("dd.figure", figure), h("dd.faint", note));

export const notice = (title, ...detail) => h("p.notice", h("strong", title), detail);
export const problem = (error) => h("p.problem", { role: "alert" }, error.message);
export const loading = () => h("p.notice", { role: "status" }, "Loading…");
export const pill = (label, tone) => h(tone ? `span.pill.${tone}` : "span.pill", label);
export const chips = (words) => h("span.chips", words.map((word) => h("span.chip", text(word))));
export const field = (label, control) => h("label", label, control);

export const bar = (share) => h("span.bar", h("span", { style: `width: ${100 * share}%` }));

export const table = (columns, rows) =>
  h(".scroll", h("table",
    h("thead", h("tr", columns.map((column) => h("th", { scope: "col" }, column)))),
    h("tbody", rows.map((cells) => h("tr", cells.map((cell) => h("td", cell))))),
  ));

export function form(selector, submit, ...content) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  return h(`form${selector}`, { onsubmit }, content);
}

export const submitButton = (label) => h("button", { type: "submit" }, label);

const latestWork = new WeakMap();

/** Shows what `work` makes in `place`, or why it failed. Of several that overlap, the last wins. */
export function show(place, work) {
  latestWork.set(place, work);
  if (!place.hasChildNodes()) fill(place, loading());
  work().catch(problem).then((content) => latestWork.get(place) === work && fill(place, content));
  return place;
}
