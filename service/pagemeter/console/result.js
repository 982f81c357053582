// One read: its receipt, its progress, and its result while that is kept.

import { api } from "./api.js";
import { refreshBalance } from "./balance.js";
import { fill, h, patch } from "./dom.js";
import { credits, moment, reason } from "./format.js";
import { cancelButton, keptUntil, nameOf, poll, POLL_MS, progress } from "./jobs.js";
import { withLabels } from "./labels.js";
import { linesTable, partialRefund } from "./lines.js";
import { viewer } from "./viewer.js";
import { card, dialog, figures, loader, notice, row, waiting } from "./widgets.js";

export function showReceipt(id) {
  const box = dialog("Receipt", loader(async () => {
    const receipt = await api("GET", `charges/${id}`);
    const refund = partialRefund(receipt);
    return [
      h("p", { class: "quiet" }, h("code", {}, id), ` · ${moment(receipt.created_at)}`),
      figures({ State: receipt.state, Format: receipt.format.toUpperCase(), Pages: receipt.page_count, Credits: credits(receipt.credits) }),
      linesTable(receipt.lines),
      receipt.reason && refundNotice(receipt, `Refunded in full. ${reason(receipt.reason)}.`),
      refund && notice(receipt.unread_pages.length ? "warning" : "info", refund),
      receipt.result_state === "available" && h("a", { href: `#result/${id}`, onclick: () => box.close() }, "Open the result"),
      receipt.result_expires_at && keptUntil(receipt),
    ];
  }));
}

export function resultView(id) {
  const [status, outcome] = [h("div", { class: "outcome" }), h("div", { class: "outcome" })];
  const content = h("div", {}, waiting());
  const path = encodeURIComponent(id);
  const query = { wait: POLL_MS / 1000 };
  poll(status, async () => {
    const job = await api("GET", `jobs/${path}`, { query }).catch((error) => (error.status === 404 ? null : Promise.reject(error)));
    if (job && !job.closed_at) {
      patch(content, h("div", {}, card(nameOf(job), progress(job), row(cancelButton("Cancel and refund", job, outcome)))));
      return true;
    }
    refreshBalance();
    // A request to `/ocr` has a charge and a result, but no job.
    fill(content, job ? ended(job) : loader(async () => viewer(await api("GET", `charges/${path}/result`), nameOf({ id }), await api("GET", `charges/${path}`))));
    return false;
  });
  return [h("div", { class: "bar" }, h("h1", {}, "Result"), h("a", { href: "#read" }, "Read another")), status, outcome, content];
}

function ended(job) {
  if (job.result) return viewer(job.result, nameOf(job), job);
  if (job.state === "settled") return card(nameOf(job), notice("warning", job.detail));
  return card(nameOf(job), refundNotice(job, `${reason(job.reason)}. All ${credits(job.credits)} credits were refunded.`));
}

/** A refund is no success. It is an error, unless the user asked for it. */
const refundNotice = ({ reason: code, detail }, text) => (code === "cancelled" ? notice("warning", text) : [notice("error", text), detail && h("p", {}, withLabels(detail))]);
