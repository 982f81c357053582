// Drop a document, see its price, confirm, watch, read.

import { api } from "./api.js";
import { refreshBalance } from "./balance.js";
import { fill, h } from "./dom.js";
import { count, credits, millis, reason } from "./format.js";
import { viewer } from "./viewer.js";
import { button, card, choice, field, figures, form, loader, notice, row, submit, values, waiting } from "./widgets.js";

const POLL_MS = 500;
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const randomKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

export function readView(bytesMax) {
  const view = h("div", { class: "stack" });
  const show = (...content) => {
    fill(view, h("h1", { tabindex: -1 }, "Read a document"), content).firstChild.focus({ preventScroll: true });
  };
  const another = (text) => button(text, choose);

  function choose() {
    sessionStorage.removeItem("job");
    const take = (files) => files.length && quote(files[0]);
    const hover = (on) => (event) => {
      event.preventDefault();
      zone.classList.toggle("over", on);
      if (event.type === "drop") take(event.dataTransfer.files);
    };
    const zone = h("label", { class: "drop", ondragover: hover(true), ondragleave: hover(false), ondrop: hover(false) },
      h("input", { type: "file", class: "unseen", onchange: (event) => take(event.target.files) }),
      h("img", { src: "console/icon.svg", alt: "", width: 48, height: 48 }),
      h("strong", {}, "Drop a document here, or choose one"),
      h("span", { class: "quiet" }, "PDF, PNG, JPEG, WebP, TIFF, HEIC, AVIF, BMP, GIF or JPEG 2000. You see the exact price before anything is charged."));
    show(zone);
  }

  function quote(file) {
    const options = h("form", { onchange: () => offer.reload(), onsubmit: (event) => event.preventDefault() }, row(
      field("Pages", { name: "pages", placeholder: "All, or 1-3,7" }),
      choice("Mode", "mode", { auto: "Automatic", ocr: "Always OCR" }),
      field("Language", { name: "language", placeholder: "Detected, or a list: en,ru" })));
    const offer = loader(async () => {
      if (file.size > bytesMax) return notice("error", `A document may be at most ${bytesMax.toLocaleString("en")} bytes.`);
      const query = values(options);
      const price = await api("POST", "quote", { query, body: file });
      const left = millis(price.balance) - millis(price.credits);
      // One idempotency key per quote, so that a retry after a lost response cannot pay twice.
      const headers = { "Max-Credits": price.credits, "Idempotency-Key": randomKey() };
      async function confirm() {
        if (JSON.stringify(query) !== JSON.stringify(values(options))) return waiting("Pricing the new options…");
        view.inert = true; // Or another offer could be confirmed while this one uploads.
        const job = await api("POST", "jobs", { query, headers, body: file }).finally(() => (view.inert = false));
        watch(job, file.name, file);
      }
      return [
        figures({ Format: price.format.toUpperCase(), Pages: price.page_count, Price: `${credits(price.credits)} credits`, "Balance after": left < 0n ? "—" : credits(left) }),
        left < 0n
          ? notice("error", `The balance is ${credits(-left)} credits short. Choose fewer pages, or ask the operator for more.`)
          : form(confirm, row(submit(`Read ${count(price.page_count, "page")} for ${credits(price.credits)} credits`))),
      ];
    });
    show(card(null, h("div", { class: "bar" }, h("h2", {}, file.name), another("Choose another")), options, offer));
  }

  async function watch(job, name, file) {
    // A reload loses the file, but must not lose the result that is paid for.
    sessionStorage.setItem("job", JSON.stringify({ id: job.id, name }));
    const [bar, status] = [h("progress", { "aria-label": "Pages read" }), waiting()];
    const cancel = async () => void (await api("DELETE", `jobs/${job.id}`));
    show(card(name, bar, status, form(cancel, row(h("button", {}, "Cancel and refund")))));
    refreshBalance();
    while (!job.closed_at) {
      try {
        job = await api("GET", `jobs/${job.id}`);
        if (job.pages_done) Object.assign(bar, { max: job.page_count, value: job.pages_done });
        status.textContent = job.state === "queued" ? "Waiting for its turn…" : `Read ${job.pages_done} of ${count(job.page_count, "page")}…`;
      } catch (error) {
        if (!error.isPassing) return show(card(name, notice("error", error.message), row(another("Read another"))));
        status.textContent = `${error.message} Still trying…`;
      }
      if (!job.closed_at) await pause(POLL_MS);
    }
    refreshBalance();
    if (job.result) return show(viewer(job.result, name, file, another("Read another")));
    const outcome = job.state === "settled"
      ? notice("error", "The result was deleted, or has expired.")
      : [notice("good", `${reason(job.reason)}. All ${credits(job.credits)} credits were refunded.`), h("p", {}, job.detail)];
    show(card(name, outcome, row(another("Read another"))));
  }

  const earlier = JSON.parse(sessionStorage.getItem("job"));
  if (earlier) watch(earlier, earlier.name);
  else choose();
  return view;
}
