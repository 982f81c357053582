// A past charge: its receipt, and its result while that is kept.

import { api } from "./api.js";
import { h } from "./dom.js";
import { count, credits, moment, reason } from "./format.js";
import { viewer } from "./viewer.js";
import { dialog, figures, loader, notice } from "./widgets.js";

export function showReceipt(id) {
  const box = dialog("Receipt", loader(async () => {
    const receipt = await api("GET", `charges/${id}`);
    return [
      h("p", { class: "quiet" }, h("code", {}, id), ` · ${moment(receipt.created_at)}`),
      figures({ State: receipt.state, Format: receipt.format.toUpperCase(), Pages: receipt.page_count, Credits: credits(receipt.credits) }),
      receipt.reason && [notice("good", `Refunded in full. ${reason(receipt.reason)}.`), h("p", {}, receipt.detail)],
      receipt.unread_pages.length > 0 && notice("good",
        `Refunded ${credits(receipt.refunded_credits)} credits for ${count(receipt.unread_pages.length, "unread page")}: ${receipt.unread_pages.join(", ")}.`),
      receipt.state === "settled" && h("a", { href: `#result/${id}`, onclick: () => box.close() }, "Open the result"),
    ];
  }));
}

export const resultView = (id) => [
  h("h1", {}, "Result"),
  loader(async () => viewer(await api("GET", `charges/${encodeURIComponent(id)}/result`), id)),
];
