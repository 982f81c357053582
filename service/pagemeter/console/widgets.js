// UI components that the views share.

import { fill, h } from "./dom.js";
import { withLabels } from "./labels.js";

const CLIPPED_CHARACTERS_MAX = 120;
// Longer text in a cell, such as a date with its time, is given room for several words a line.
const WORD_CHARACTERS_MAX = 14;

export const card = (title, ...children) => h("section", { class: "card" }, title && h("h2", {}, title), children);
export const notice = (kind, ...text) => h("p", { class: `notice ${kind}`, role: kind === "error" ? "alert" : "status" }, text);
/** Any field that the error names is given its label in `scope`. */
export const failure = (error, scope) => notice("error", withLabels(error.message, scope));
export const waiting = (text = "Loading…") => h("p", { class: "waiting", role: "status" }, text);
export const empty = (text) => h("p", { class: "empty" }, text);
export const row = (...children) => h("div", { class: "row" }, children);
export const button = (text, onclick, attributes) => h("button", { type: "button", onclick, ...attributes }, text);
export const submit = (text) => h("button", { class: "primary" }, text);
export const field = (label, attributes) => h("label", {}, label, h("input", { autocomplete: "off", ...attributes }));

export const amountField = (label, name, attributes) => field(label, { name, inputmode: "decimal", ...attributes });
export const tag = (text, kind = "") => h("span", { class: `tag ${kind}` }, text);
export const hint = (...text) => h("p", { class: "quiet small" }, text);

/** A heading with its actions beside it. */
export const titleBar = (title, ...actions) => h("div", { class: "bar" }, h("h2", {}, title), row(actions));

/** Text of any length in a table's cell. It wraps. A very long one loses its middle, since names often differ only at the end. */
export function clipped(text, href) {
  const [characters, half] = [[...text], CLIPPED_CHARACTERS_MAX / 2];
  const shown = characters.length > CLIPPED_CHARACTERS_MAX ? [...characters.slice(0, half), "…", ...characters.slice(-half)].join("") : text;
  return h(href ? "a" : "span", { class: "name", title: text, href, "aria-label": href && shown !== text && text }, shown);
}

/** Holds a table that may be too wide, and says so when it is. */
export function scroller(content) {
  const cue = Object.assign(hint("Scroll sideways for more columns →"), { hidden: true });
  const area = h("div", { class: "scroller" }, content);
  new ResizeObserver(() => (cue.hidden = area.scrollWidth <= area.clientWidth)).observe(area);
  return h("div", {}, cue, area);
}

export const choice = (label, name, options) =>
  h("label", {}, label, h("select", { name }, Object.entries(options).map(([value, text]) => h("option", { value }, text))));

export const figures = (values) =>
  h("dl", { class: "figures" }, Object.entries(values).map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))));

/** `columns` maps each heading to a function of a record. A heading that starts with # is of numbers. */
export function table(columns, records) {
  const kind = (heading) => (heading.startsWith("#") ? "number" : null);
  const name = (heading) => heading.replace("#", "");
  const box = (content) => h("div", { class: typeof content === "string" && content.length > WORD_CHARACTERS_MAX && "phrase" }, content);
  const cell = (record, [heading, show]) => h("td", { class: kind(heading), "data-label": name(heading) }, box(show(record)));
  return h("table", {},
    h("thead", {}, h("tr", {}, Object.keys(columns).map((heading) => h("th", { scope: "col", class: kind(heading) }, name(heading))))),
    h("tbody", {}, records.map((record) => h("tr", {}, Object.entries(columns).map((column) => cell(record, column))))));
}

/** Renders the result of `load`, with loading and error states. If loads overlap, the last wins. */
export function loader(load) {
  const place = h("div", { class: "stack" });
  let latest;
  place.reload = async () => {
    const mine = (latest = {});
    if (!place.hasChildNodes()) fill(place, waiting());
    const content = await load().catch((error) => [failure(error, place.parentElement), error.isPassing && row(button("Try again", place.reload))]);
    if (mine === latest) fill(place, content);
  };
  place.reload();
  return place;
}

/** A form that cannot be sent twice at once. Beneath it goes what `act` returns, or its error. */
export function form(act, ...children) {
  const outcome = h("div", { class: "outcome" });
  const element = h("form", { onsubmit: send }, children, outcome);
  async function send(event) {
    event.preventDefault();
    if (element.ariaBusy === "true") return;
    element.ariaBusy = "true";
    fill(outcome, await act(values(element), element).catch((error) => failure(error, element)));
    element.ariaBusy = "false";
  }
  return element;
}

/** The fields that are filled in, other than files. */
export const values = (element) =>
  Object.fromEntries([...new FormData(element)].map(([name, value]) => [name, value.trim?.()]).filter(([, value]) => value));

export function dialog(title, ...children) {
  const element = h("dialog", { "aria-label": title, onclose: () => element.remove() },
    h("div", { class: "stack" }, h("div", { class: "bar" }, h("h2", {}, title), button("Close", () => element.close())), children));
  document.body.append(element);
  element.showModal();
  return element;
}

/** A dialog with a form, which closes once `act` has succeeded. */
export function formDialog(title, action, act, ...children) {
  async function send(given) {
    await act(given);
    box.close();
  }
  const box = dialog(title, form(send, children, row(submit(action))));
}

export function copyButton(label, text) {
  const element = button(label, async () => {
    try {
      await navigator.clipboard.writeText(text());
    } catch {
      // Browsers deny clipboard access to a page that is served without TLS.
      const area = h("textarea", { readonly: true, rows: 12, "aria-label": "Text" }, text());
      dialog("Copy this", area);
      return area.select();
    }
    element.textContent = "Copied";
    setTimeout(() => (element.textContent = label), 1500);
  });
  return element;
}

export function download(name, content) {
  const href = URL.createObjectURL(new Blob([content]));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
