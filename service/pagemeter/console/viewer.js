// A result: each page's content beside its image, on which the blocks are outlined.

import { api, send } from "./api.js";
import { blocksOf, renderBlock } from "./blocks.js";
import { fill, h, svg } from "./dom.js";
import { fieldsPanel } from "./fields.js";
import { count, credits, moment } from "./format.js";
import { unusedPages } from "./lines.js";
import { jobPasswords, passwordHeader, unlockingLoader } from "./passwords.js";
import { sentFiles } from "./upload.js";
import { button, card, copyButton, download, empty, failure, hint, notice, row, tag } from "./widgets.js";

// Each call for images sends the file again, and gets at most this many.
const IMAGES_AT_ONCE = 8;
// As a share of the page's width. It keeps a value's outline off its print.
const MARK_MARGIN = 0.007;

const isUnread = (page) => !page.charged;
const isFromModel = (block) => block.source === "model";

/** `status` is the result's job or receipt. */
export function viewer(result, name, status) {
  const { pages, extracted = [], extraction_error: extractionError } = result;
  const imageOf = pageImages(result, status.has_pdf);
  const [picture, marks] = [h("div", { hidden: !imageOf }), svg("g")];
  const text = h("div", { class: "transcript", role: "region", "aria-label": "Text", tabindex: 0 });
  const fields = extracted.length > 0 && fieldsPanel(extracted, cite);
  const spread = h("div", { class: "spread" }, picture, fields, text);
  const picker = h("select", { "aria-label": "Page", onchange: () => turnTo(picker.selectedIndex) },
    pages.map((page) => h("option", {}, `Page ${page.number}${isUnread(page) ? " (unread)" : ""}`)));
  const back = button("←", () => turnTo(picker.selectedIndex - 1), { "aria-label": "Previous page" });
  const next = button("→", () => turnTo(picker.selectedIndex + 1), { "aria-label": "Next page" });
  let [cited, owesScroll] = [[], false];

  function turnTo(index) {
    const page = pages[index];
    if (!page) return;
    [picker.selectedIndex, back.ariaDisabled, next.ariaDisabled] = [index, index === 0, index === pages.length - 1];
    const { outlines, contents } = linked(blocksOf(page), page);
    const image = async () => {
      const img = h("img", { src: await imageOf(index), alt: `Page ${page.number}`, onload: revealMarks });
      if (index !== picker.selectedIndex) return null; // `marks` belongs to another page by now.
      return h("figure", {}, img,
        page.width && svg("svg", { viewBox: `0 0 ${page.width} ${page.height}`, preserveAspectRatio: "none", "aria-hidden": "true" }, outlines, marks));
    };
    fill(picture, imageOf && unlockingLoader(result.id, image));
    fill(text,
      h("div", {}, isUnread(page) ? tag("Not read", "refund") : tag(page.source === "ocr" ? "Read by OCR" : "The PDF's own text"),
        page.blocks.some(isFromModel) && [" ", tag(`Marked blocks read by ${page.model}`, "model")]),
      explanation(page) || (!contents.length && empty("This page is blank.")),
      contents).scrollTo(0, 0);
    if (fields) fields.follow(page.number);
    drawMarks();
  }

  function cite(pageNumber, citations) {
    [cited, owesScroll] = [citations, true];
    const index = pages.findIndex((page) => page.number === pageNumber);
    if (index !== picker.selectedIndex) return turnTo(index);
    drawMarks();
    revealMarks();
  }

  function drawMarks() {
    const { number, width } = pages[picker.selectedIndex];
    const widened = (box) => box.map((edge, side) => edge + (side < 2 ? -1 : 1) * width * MARK_MARGIN);
    fill(marks, cited.filter(({ page, box }) => page === number && box).map(({ box }) => rectangle(widened(box), { class: "cited" })));
  }

  function revealMarks() {
    if (!owesScroll || !marks.isConnected) return;
    owesScroll = false;
    marks.firstChild?.scrollIntoView({ block: "nearest" });
  }

  const tabs = fields && Object.entries({ Fields: fields, Text: text }).map(([label, panel]) => button(label, () => showPanel(panel)));
  function showPanel(panel) {
    [fields, text].forEach((each, index) => (tabs[index].ariaPressed = !(each.hidden = each !== panel)));
  }

  if (fields) showPanel(fields);
  turnTo(Math.max(0, pages.findIndex((page) => page.number === extracted[0]?.pages[0])));
  const unused = unusedPages(result.lines);
  const refund = unused && `, after a refund of ${credits(result.refunded_credits)} for ${unused}`;
  const kept = status.result_expires_at ? ` Kept until ${moment(status.result_expires_at)}.` : "";
  const outcome = h("div", { class: "outcome" });
  const copy = copyButton("Copy page", () => pages[picker.selectedIndex].markdown);
  return card(null,
    h("div", {}, h("h2", {}, name), h("p", { class: "quiet" }, `${count(result.page_count, "page")} for ${credits(result.credits)} credits${refund}.${kept}`)),
    extractionError && notice("warning", `${extractionError.detail} The price of extraction was refunded.`),
    h("div", { class: "bar" },
      row(back, picker, next, copy, tabs && h("div", { class: "switch", role: "group", "aria-label": "Show" }, tabs)),
      downloads(result.id, name, status.has_pdf, outcome)),
    outcome,
    spread,
    !imageOf && hint("There are no page images, because the server deletes a document once it is read."));
}

const rectangle = ([x, y, right, bottom], attributes, ...children) =>
  svg("rect", { x, y, width: right - x, height: bottom - y, ...attributes }, children);

function explanation(page) {
  const advice = "It may be blurred, handwritten or in a script that was not detected. Try a sharper scan, or name its language.";
  if (isUnread(page)) return notice("warning", `This page could not be read, and was refunded. ${advice}`);
  return !page.legible && notice("warning", `Part of this page could not be read. ${advice}`);
}

const fetchResult = async (id, type) => (await send("GET", `charges/${id}/result`, { headers: { Accept: type } })).blob();

async function fetchChunks(id) {
  const { chunks } = await api("GET", `charges/${id}/chunks`);
  return new Blob(chunks.map((chunk) => `${JSON.stringify(chunk)}\n`), { type: "application/jsonl" });
}

function downloads(id, name, hasPdf, outcome) {
  const stem = name.replace(/\.[a-z0-9]{2,4}$/i, "");
  const offer = (label, suffix, type) => button(label, async () => {
    try {
      download(stem + suffix, await (type ? fetchResult(id, type) : fetchChunks(id)));
      fill(outcome);
    } catch (error) {
      fill(outcome, failure(error));
    }
  }, { "aria-label": `Download ${label}` });
  return h("div", { class: "row downloads" },
    h("span", { class: "quiet small" }, "Download"),
    offer("Markdown", ".md", "text/markdown"),
    hasPdf && offer("Searchable PDF", ".ocr.pdf", "application/pdf"),
    offer("Text", ".txt", "text/plain"),
    offer("JSON", ".json", "application/json"),
    offer("Chunks", ".chunks.jsonl"));
}

/** A function from a page's index to its image. It draws this tab's copy of the file, or else the searchable PDF. */
function pageImages({ id, pages }, hasPdf) {
  let file = sentFiles.get(id);
  if (!file && !hasPdf) return null;
  // The searchable PDF holds only the pages that were selected.
  const numbers = pages.map((page, index) => (file ? page.number : index + 1));
  const groups = new Map();

  async function draw(first) {
    file ??= await fetchResult(id, "application/pdf");
    return api("POST", "preview", { query: { pages: numbers.slice(first, first + IMAGES_AT_ONCE).join() }, body: file, headers: passwordHeader(jobPasswords.get(id)) });
  }

  return async (index) => {
    const first = index - (index % IMAGES_AT_ONCE);
    if (!groups.has(first)) {
      groups.set(first, draw(first));
      groups.get(first).catch(() => groups.delete(first));
    }
    return (await groups.get(first)).pages[index - first].image;
  };
}

/** A block's id names its page, as in `p3-b1`. */
function continuation({ continues }, page) {
  const number = parseInt(continues.slice(1), 10);
  return h("div", { class: "quiet small" }, number === page.number ? "Continued from above" : `Continued from page ${number}`);
}

/** Pointing at a block highlights its outline, and the other way round. */
function linked(blocks, page) {
  const [outlines, contents] = [[], []];
  for (const block of blocks) {
    const light = (on) => () => [outline, content].forEach((element) => element.classList.toggle("lit", on));
    const shared = { "data-type": block.type, "data-source": block.source, onpointerenter: light(true), onpointerleave: light(false) };
    const onclick = () => content.scrollIntoView({ block: "nearest" });
    const outline = rectangle(block.box ?? [0, 0, 0, 0], { onclick, ...shared }, svg("title", {}, isFromModel(block) ? `${block.type}, read by the model` : block.type));
    const content = h("div", { class: "block", ...shared }, block.continues && continuation(block, page), renderBlock(block));
    outlines.push(outline);
    contents.push(content);
  }
  return { outlines, contents };
}
