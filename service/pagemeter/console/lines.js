// A charge's lines, and spending by item. They are shown only if there is more than OCR.

import { count, credits, millis } from "./format.js";
import { table } from "./widgets.js";

const ITEMS = { ocr: "OCR", model: "Model", extraction: "Extraction" };
const itemName = ({ item, model }) => ITEMS[item] + (model ? `: ${model}` : "");
const pages = (each) => each.pages.toLocaleString("en");

export const linesTable = (lines) =>
  lines.length > 1 && table({
    Item: itemName,
    "#Pages": pages,
    "#Price of a page": (line) => credits(line.price_per_page),
    "#Credits": (line) => credits(line.credits),
  }, lines);

/** The lines of several quotes, with one for each item. */
export const sumLines = (lines) =>
  [...Map.groupBy(lines, itemName).values()].map((alike) => ({
    ...alike[0],
    pages: alike.reduce((sum, line) => sum + line.pages, 0),
    credits: alike.reduce((sum, line) => sum + millis(line.credits), 0n),
  }));

/** Whether a charge asked for extraction, and had all of it refunded. */
export const lacksFields = ({ lines }) => lines.some((line) => line.item === "extraction" && !line.pages);

export const itemsTable = (totals) =>
  totals.length > 1 && table({ Item: itemName, "#Pages": pages, "#Credits": (each) => credits(each.credits) }, totals);

/** What a settled charge gave credits back for, as in "1 unread page and 3 pages that did not use the model". */
export function unusedPages([ocr, ...added]) {
  const unused = (line) => line.refunded_pages - ocr.refunded_pages;
  const parts = [
    ocr.refunded_pages && count(ocr.refunded_pages, "unread page"),
    ...added.map((line) => unused(line) && `${count(unused(line), "page")} that did not use ${line.item === "model" ? "the model" : "extraction"}`),
  ];
  return new Intl.ListFormat("en").format(parts.filter(Boolean));
}

/** Empty unless the charge settled with a refund. */
export function partialRefund({ lines, refunded_credits: refunded, unread_pages: unread }) {
  const [what, numbers] = [unusedPages(lines), unread.join(", ")];
  const which = numbers && (lines.length > 1 ? `. Unread: ${numbers}` : `: ${numbers}`);
  return what && `Refunded ${credits(refunded)} credits for ${what}${which}.`;
}
