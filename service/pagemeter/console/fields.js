// The extracted fields of a result. They are drawn from their JSON, so a caller's schema needs nothing more.

import { fill, h } from "./dom.js";
import { inWords } from "./labels.js";
import { button, hint, row, scroller, tag } from "./widgets.js";

const isObject = (value) => value !== null && typeof value === "object";
const isFlatRecord = (value) => isObject(value) && !Array.isArray(value) && !Object.values(value).some(isObject);
/** RFC 6901. */
const below = (pointer, key) => `${pointer}/${String(key).replaceAll("~", "~0").replaceAll("/", "~1")}`;
const pageRange = ({ pages }) => (pages.length > 1 ? `pages ${pages[0]}–${pages.at(-1)}` : `page ${pages[0]}`);

/** Shows one entry at a time, and calls `onchoose(pageNumber, citations)` when a value or an entry is chosen. */
export function fieldsPanel(entries, onchoose) {
  const content = h("div", { class: "stack" });
  const source = h("p", { class: "source small", role: "status" });
  const picker = h("select", { "aria-label": "Document", hidden: entries.length < 2, onchange: pick },
    entries.map((entry, index) => h("option", {}, `Document ${index + 1} of ${entries.length}, ${pageRange(entry)}`)));

  function pick() {
    show(picker.selectedIndex);
    onchoose(entries[picker.selectedIndex].pages[0], []);
  }

  function show(index) {
    const { values, citations, checks } = entries[(picker.selectedIndex = index)];
    const leaf = (value, pointer) => valueButton(value, citations[pointer], choose);
    fill(content, checkTags(checks), render(values, "", leaf));
    fill(source, "Choose a value to see where it is printed.");
  }

  function choose(element, citations) {
    for (const other of content.querySelectorAll("[aria-pressed]")) other.ariaPressed = other === element;
    fill(source, [...Map.groupBy(citations, ({ page }) => page)].map(([page, cited]) =>
      h("span", {}, `Page ${page}: `, h("q", { dir: "auto" }, cited.map(({ text }) => text).join(" ")), " ")));
    onchoose(citations[0].page, citations);
  }

  /** Shows the entry that this page belongs to, if it has one. */
  function follow(pageNumber) {
    const covers = ({ pages }) => pages.includes(pageNumber);
    if (!covers(entries[picker.selectedIndex]) && entries.some(covers)) show(entries.findIndex(covers));
  }

  show(0);
  return Object.assign(h("div", { class: "transcript fields", role: "region", "aria-label": "Fields" }, picker, content, source), { follow });
}

const checkTags = (checks) =>
  Object.keys(checks).length > 0 && row(Object.entries(checks).map(([name, passed]) =>
    tag(`${inWords(name)}: ${passed ? "yes" : "no"}`, passed ? "grant" : "failed")));

/** A null may be cited too: the print is there, but its meaning is not sure. */
function valueButton(value, citations, choose) {
  const text = typeof value === "boolean" ? (value ? "Yes" : "No") : String(value);
  if (!citations?.length) return value === null ? h("span", { class: "quiet" }, "Not found") : text;
  const element = button(value === null ? `Unclear: ${citations[0].text}` : text, () => choose(element, citations), { class: "value", dir: "auto", "aria-pressed": "false" });
  return element;
}

function render(value, pointer, leaf) {
  if (!isObject(value)) return leaf(value, pointer);
  const parts = Object.entries(value).map(([key, part]) => [key, part, below(pointer, key)]);
  if (!parts.length) return hint("None found");
  if (!Array.isArray(value)) {
    return h("dl", {}, parts.map(([key, part, at]) =>
      h("div", { class: isObject(part) && "group" }, h("dt", {}, inWords(key)), h("dd", {}, render(part, at, leaf)))));
  }
  if (!value.every(isFlatRecord)) return h("ol", {}, parts.map(([, part, at]) => h("li", {}, render(part, at, leaf))));
  const keys = [...new Set(value.flatMap(Object.keys))];
  return scroller(h("table", { class: "grid" },
    h("tbody", {},
      h("tr", {}, keys.map((key) => h("th", { scope: "col" }, inWords(key)))),
      parts.map(([, record, at]) => h("tr", {}, keys.map((key) => h("td", {}, leaf(record[key] ?? null, below(at, key)))))))));
}
