// Small helpers for the document. All text goes in as text.

/** @param {string} id */
export function element(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`the page has no #${id}`);
  return found;
}

/** @param {string} id */
export const field = (id) => /** @type {HTMLInputElement} */ (element(id));

/** @param {string} tag @param {string} className @param {(Node | string)[]} children */
export function make(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/** @param {Element} target @param {string} text */
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

/** @param {HTMLElement} target @param {unknown} isShown */
export function show(target, isShown) {
  if (target.hidden !== !isShown) target.hidden = !isShown;
}

/** @type {WeakMap<Element, string>} */
const rendered = new WeakMap();

/**
 * Gives an element children for each row, if the rows have changed. So a button keeps its focus.
 * @template T
 * @param {Element} target @param {T[]} rows @param {(row: T) => Node | Node[]} render
 */
export function renderRows(target, rows, render) {
  const signature = JSON.stringify(rows);
  if (rendered.get(target) === signature) return;
  rendered.set(target, signature);
  target.replaceChildren(...rows.flatMap(render));
}
