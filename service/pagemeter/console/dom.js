// Builds elements. A string always becomes text, and the page's policy forbids any other way.

const build = (element, attributes, children) => {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, ...children);
};

export const h = (tag, attributes, ...children) => build(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

/** Makes `shown` like `fresh`. The nodes that are equal stay, so they keep the focus and a click that has begun. */
export function patch(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  const [before, after] = [[...shown.childNodes], [...fresh.childNodes]];
  if (!shown.cloneNode().isEqualNode(fresh.cloneNode())) shown.replaceWith(fresh);
  else if (before.length !== after.length) shown.replaceChildren(...after);
  else before.forEach((node, index) => patch(node, after[index]));
}
