// A result: each page's text beside its picture, with the lines' boxes drawn on it.

import { api } from "./api.js";
import { fill, h, svg } from "./dom.js";
import { count, credits } from "./format.js";
import { button, card, copyButton, download, empty, loader, notice, row } from "./widgets.js";

// The document is deleted when its job ends, so each call for pictures sends the file again. This is its limit.
const PICTURES_AT_ONCE = 8;

// A result that version 0.1.0 stored has no `charged`.
const isUnread = (page) => page.charged === false;

export function viewer(result, name, file, ...actions) {
  const { pages } = result;
  const wholeText = () => pages.map((page) => `${page.text}\n`).join("\f");
  const groups = new Map();
  const unread = pages.filter(isUnread).length;
  const refund = unread ? `, after a refund of ${credits(result.refunded_credits)} for ${count(unread, "unread page")}` : "";

  async function pictureOf(index) {
    const first = index - (index % PICTURES_AT_ONCE);
    if (!groups.has(first)) {
      const query = { pages: pages.slice(first, first + PICTURES_AT_ONCE).map((page) => page.number).join() };
      groups.set(first, api("POST", "preview", { query, body: file }));
      groups.get(first).catch(() => groups.delete(first));
    }
    return (await groups.get(first)).pages[index - first].image;
  }

  const spread = h("div", { class: "spread" });
  const picker = h("select", { "aria-label": "Page", onchange: () => turnTo(picker.selectedIndex) },
    pages.map((page) => h("option", {}, `Page ${page.number}${isUnread(page) ? " (unread)" : ""}`)));
  const back = button("←", () => turnTo(picker.selectedIndex - 1), { "aria-label": "Previous page" });
  const next = button("→", () => turnTo(picker.selectedIndex + 1), { "aria-label": "Next page" });

  function turnTo(index) {
    const page = pages[index];
    if (!page) return;
    [picker.selectedIndex, back.ariaDisabled, next.ariaDisabled] = [index, index === 0, index === pages.length - 1];
    const { boxes, lines } = linked(page.lines);
    const picture = async () => h("figure", {},
      h("img", { src: await pictureOf(index), alt: `Page ${page.number}` }),
      page.width && svg("svg", { viewBox: `0 0 ${page.width} ${page.height}`, preserveAspectRatio: "none", "aria-hidden": "true" }, boxes));
    fill(spread,
      file && loader(picture),
      h("div", { class: "transcript", role: "region", "aria-label": "Text", tabindex: 0 },
        h("span", { class: "tag" }, page.source === "ocr" ? "Read by OCR" : "The PDF's own text"),
        !page.legible && notice("error", `This page ${isUnread(page) ? "could not be read, and was refunded" : "holds text that could not be read"}. Naming its language may help.`),
        lines.length ? lines : page.text ? h("p", { dir: "auto" }, page.text) : page.legible && empty("This page is blank.")));
  }

  turnTo(0);
  return card(null,
    h("div", { class: "bar" },
      h("div", {}, h("h2", {}, name), h("p", { class: "quiet" }, `${count(result.page_count, "page")} for ${credits(result.credits)} credits${refund}`)),
      row(actions)),
    h("div", { class: "bar" },
      row(back, picker, next),
      row(
        copyButton("Copy page", () => pages[picker.selectedIndex].text),
        copyButton("Copy all", wholeText),
        button("Download text", () => download(`${name}.txt`, wholeText())),
        button("Download JSON", () => download(`${name}.json`, JSON.stringify(result, null, 2))))),
    spread);
}

/** Hovering over a line highlights its box, and the other way round. */
function linked(found) {
  const [boxes, lines] = [[], []];
  found.forEach(({ text, box: [x, y, right, bottom] }, index) => {
    const light = (on) => () => [boxes, lines].forEach((all) => all[index].classList.toggle("lit", on));
    const pointing = { onpointerenter: light(true), onpointerleave: light(false) };
    const onclick = () => lines[index].scrollIntoView({ block: "nearest" });
    boxes.push(svg("rect", { x, y, width: right - x, height: bottom - y, onclick, ...pointing }));
    lines.push(h("p", { dir: "auto", ...pointing }, text));
  });
  return { boxes, lines };
}
