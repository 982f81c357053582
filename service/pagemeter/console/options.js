// The options of a read, as a person types them and as the API takes them.

import { api } from "./api.js";
import { h } from "./dom.js";
import { credits } from "./format.js";
import { choice, field, row, values } from "./widgets.js";

const SCHEMA_KIB_MAX = 60; // The API's limit.
const LANGUAGE_CODE = /^[a-z]{2,3}([-_][a-z0-9]{2,8}){0,2}$/;

export function optionsForm(offersPdf, onchange) {
  const fields = row(
    field("Pages", { name: "pages", placeholder: "All, or 1-3,7" }),
    choice("Mode", "mode", { auto: "Automatic", ocr: "Always OCR" }),
    field("Language", { name: "language", placeholder: "Detected, or English, Russian" }));
  // If this fails, so does the quote, which says why.
  api("GET", "models").then(({ models, extraction }) => {
    if (models.length) fields.append(modelChoice(models));
    if (extraction) fields.append(...extractionChoice(extraction));
  }, () => {});
  return h("form", { class: "options", onchange, onsubmit: (event) => event.preventDefault() },
    fields,
    offersPdf && h("label", { class: "check" },
      h("input", { type: "checkbox", name: "include", value: "pdf", checked: true }), "Include a searchable PDF in this read"));
}

/** No model is chosen at first, since a document goes to one only on request. */
function modelChoice(models) {
  const offers = models.map(({ name, price_per_page }) => [name, `${name}, ${credits(price_per_page)} credits a page`]);
  const element = choice("Model for hard pages", "model", { "": "None", ...Object.fromEntries(offers) });
  element.querySelector("select").value = ""; // An object lists a name such as "4" first.
  return element;
}

function extractionChoice({ price_per_page: price, takes_schemas: takesSchemas }) {
  const kinds = { invoice: "Invoice", receipt: "Receipt", ...(takesSchemas && { schema: "My schema" }) };
  const offers = Object.entries(kinds).map(([kind, name]) => [kind, `${name}, ${credits(price)} credits a page`]);
  const kind = choice("Extract fields", "extract", { "": "None", ...Object.fromEntries(offers) });
  const schema = Object.assign(field("JSON Schema file", { name: "schema", type: "file", accept: ".json,application/json" }), { hidden: true });
  kind.addEventListener("change", ({ target }) => (schema.hidden = target.value !== "schema"));
  return [kind, schema];
}

/** `{ query, schema }`, where `schema` is the text of the caller's own, if that was chosen. */
export async function optionsOf(form) {
  const { pages, language, ...query } = values(form);
  if (pages && !/^all( pages)?$/i.test(pages)) query.pages = pageRanges(pages);
  if (language && !/^(all|any|auto|automatic|detected)$/i.test(language)) query.language = languageCodes(language);
  if (query.extract !== "schema") return { query };
  delete query.extract;
  return { query, schema: await schemaText(form.elements.schema.files[0]) };
}

async function schemaText(file) {
  if (!file) throw new Error("Choose a JSON Schema file. The documents' text is sent to this server's model with it.");
  if (file.size > SCHEMA_KIB_MAX * 1024) throw new Error(`A JSON Schema file may be at most ${SCHEMA_KIB_MAX} KiB.`);
  const text = await file.text().catch(() => Promise.reject(new Error("The JSON Schema file was changed or moved. Choose it again.")));
  if (!text) throw new Error("The JSON Schema file is empty.");
  return text;
}

function pageRanges(text) {
  const ranges = text.normalize("NFKC").replace(/\s*(?:[-–—−]|to)\s*/gi, "-").split(/[,;\s]+/).filter(Boolean).join();
  if (!/^\d+(-\d+)?(,\d+(-\d+)?)*$/.test(ranges)) throw new Error("Under Pages, write All, or page numbers and ranges such as 1-3,7.");
  return ranges;
}

function languageCodes(text) {
  const known = languagesByName();
  function codeOf(name) {
    if (known.has(name)) return known.get(name);
    if (LANGUAGE_CODE.test(name)) return name;
    throw new Error(`“${name}” is not a known language. Write a name or a code, such as Russian or ru.`);
  }
  const parts = text.toLowerCase().split(/\s*(?:[,;+/]|\band\b)\s*/).filter(Boolean);
  return parts.flatMap((part) => (known.has(part) ? part : part.split(/\s+/))).map(codeOf).join();
}

/** Each language that has a two-letter code, by its name in English and in the reader's language. */
function languagesByName() {
  const letters = [..."abcdefghijklmnopqrstuvwxyz"];
  const codes = Intl.getCanonicalLocales(letters.flatMap((first) => letters.map((second) => first + second)));
  const namers = [navigator.language, "en"].map((locale) => new Intl.DisplayNames(locale, { type: "language", fallback: "none" }));
  return new Map(namers.flatMap((namer) => codes.map((code) => [namer.of(code)?.toLowerCase(), code])));
}
