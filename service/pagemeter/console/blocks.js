// Renders a result's blocks. The elements come from each block's type, and its text only ever becomes text.

import { h } from "./dom.js";
import { formula } from "./formulas.js";
import { scroller } from "./widgets.js";

const LIST_ITEM = /^( *)(?:[-*]|(\d+)[.)]) (.*)$/;
// The inline syntax that the service writes: an escape, an entity, a link with its label, or a strike-out.
const INLINE = /\\([!-/:-@[-`{-~])|&(lt|amp);|\[((?:\\.|[^\\[\]])*)\]\([^\s()]*\)|~~((?:\\.|[^\\~])+)~~/g;

/** A provider may give a page with only lines, or only text. */
export function blocksOf(page) {
  if (page.blocks.length) return page.blocks;
  if (page.lines.length) return page.lines.map((line) => ({ ...line, type: "line" }));
  return page.text ? [{ type: "line", text: page.text }] : [];
}

export function renderBlock(block) {
  const text = block.markdown ? unescaped(block.markdown) : block.text;
  switch (block.type) {
    case "title":
    case "heading":
      // The console's own headings take the first two levels.
      return h(`h${Math.min(6, (block.level ?? 1) + 2)}`, { dir: "auto" }, block.markdown ? text.replace(/^#+ /, "") : text);
    case "table":
      return block.cells ? grid(block) : h("pre", {}, block.text);
    case "list":
      return list(block.markdown || block.text);
    case "code":
      return h("pre", {}, block.markdown.replace(/^`{3,}.*\n|\n`{3,}$/g, "") || block.text);
    case "formula":
      return block.source === "model" ? formula(block.markdown.slice(2, -2)) : h("p", { dir: "auto" }, text);
    case "figure":
      return h("p", { dir: "auto" }, h("em", {}, "Figure"), block.text && `\n${block.text}`);
    case "illegible":
      return h("p", {}, h("em", {}, "Print that could not be read"));
    default:
      return h("p", { dir: "auto" }, text);
  }
}

/** Markdown holds the text with its lines joined and its hyphens mended. A link is shown as its label. */
const unescaped = (markdown) =>
  markdown.replace(INLINE, (_, character, entity, label, struck) =>
    struck ? `[deleted: ${unescaped(struck)}]` : (character ?? { lt: "<", amp: "&" }[entity] ?? unescaped(label)),
  );

function grid({ cells, header_rows }) {
  const rows = [];
  for (const { row, row_span, column_span, text } of cells) {
    while (rows.length < row + row_span) rows.push(h("tr"));
    rows[row].append(h(row < header_rows ? "th" : "td", { rowspan: row_span, colspan: column_span, dir: "auto" }, text));
  }
  return scroller(h("table", { class: "grid" }, h("tbody", {}, rows)));
}

function list(markdown) {
  const whole = h("div", { dir: "auto" });
  const open = []; // The last item at each depth.
  for (const line of markdown.split("\n").filter((each) => each.trim())) {
    const [isItem, margin, number, text] = LIST_ITEM.exec(line) ?? [];
    if (!isItem) {
      (open.at(-1)?.item ?? whole).append(`\n${unescaped(line.trim())}`);
      continue;
    }
    while (open.at(-1)?.indent >= margin.length) open.pop();
    const [parent, kind] = [open.at(-1)?.item ?? whole, number ? "ol" : "ul"];
    if (parent.lastChild?.localName !== kind) parent.append(h(kind));
    const item = h("li", { value: number }, unescaped(text.trimEnd()));
    parent.lastChild.append(item);
    open.push({ indent: margin.length, item });
  }
  return whole;
}
