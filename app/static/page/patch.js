// Brings a part of the page up to date in place. An element that stays the same element keeps a click that is under
// way, the keyboard's focus and its scroll position.

import { h } from "../board/dom.js";

/** An element is known by its `data-key`. Without one, a control is known by its words and any other by its class. */
const identity = (node) =>
  node instanceof Element
    ? `${node.tagName} ${node.dataset.key ?? (node.matches("button, a") ? node.textContent : node.className)}`
    : "text";

/** Like `fill`, but each child that is already there is kept, and changed only where it differs. */
export function patch(parent, ...children) {
  const unused = [...parent.childNodes];
  const wanted = [...h("div", {}, children).childNodes].map((fresh) => {
    const place = unused.findIndex((old) => identity(old) === identity(fresh));
    return place < 0 ? fresh : update(unused.splice(place, 1)[0], fresh);
  });
  for (const old of unused) old.remove();
  wanted.forEach((node, place) => {
    if (parent.childNodes[place] !== node) parent.insertBefore(node, parent.childNodes[place] ?? null);
  });
  return parent;
}

function update(old, fresh) {
  if (!(old instanceof Element)) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return old;
  }
  for (const { name } of [...old.attributes]) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  old.onclick = fresh.onclick;
  return patch(old, [...fresh.childNodes]);
}
