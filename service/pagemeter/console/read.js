// Drop documents, and confirm their price. The latest reads are listed beneath.

import { refreshBalance } from "./balance.js";
import { recentDocuments } from "./documents.js";
import { fill, h } from "./dom.js";
import { offer } from "./offer.js";
import { outboxCard } from "./outbox.js";
import { notice } from "./widgets.js";

// Each file is copied and priced before any is bought. Larger batches are for `pagemeter ocr`.
const FILES_MAX = 100;

// Made once, so that the chosen files are kept while another view is open.
const step = h("div", { class: "stack" });

export function readView() {
  if (!step.hasChildNodes()) choose();
  return [h("h1", {}, "Read documents"), step, outboxCard(), recentDocuments()];
}

function show(...content) {
  fill(step, content).closest("main")?.focus({ preventScroll: true });
}

function choose(problem) {
  const hover = (on) => (event) => {
    event.preventDefault();
    zone.classList.toggle("over", on);
    if (event.type === "drop") take([...event.dataTransfer.files]);
  };
  const zone = h("label", { class: "drop", ondragover: hover(true), ondragleave: hover(false), ondrop: hover(false) },
    h("input", { type: "file", multiple: true, class: "unseen", onchange: (event) => take([...event.target.files]) }),
    h("img", { src: "console/icon.svg", alt: "", width: 48, height: 48 }),
    h("strong", {}, "Drop documents here, or choose them"),
    h("span", { class: "quiet" }, "PDF, PNG, JPEG, WebP, TIFF, HEIC, AVIF, BMP, GIF or JPEG 2000. You see the exact price before anything is charged."));
  show(problem, zone);
}

function take(files) {
  if (!files.length) return;
  if (files.length > FILES_MAX) return choose(notice("error", `Choose at most ${FILES_MAX} files at once.`));
  refreshBalance();
  show(offer(files, { onsent, onleave: () => choose() }));
}

function onsent(jobIds, isAnyLeftOut) {
  if (step.isConnected) location.hash = jobIds.length === 1 && !isAnyLeftOut ? `result/${jobIds[0]}` : "documents";
  choose();
}
