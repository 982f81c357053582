// Finds any account's receipt, and credits its charge back.

import { api } from "../api.js";
import { h } from "../dom.js";
import { credits, millis, moment, reason } from "../format.js";
import { chargeButton } from "../ledger.js";
import { linesTable, partialRefund } from "../lines.js";
import { filtered } from "../lists.js";
import { card, dialog, empty, field, figures, form, loader, notice, row, submit, table, tag } from "../widgets.js";
import { accountLink } from "./links.js";
import { costsTable } from "./margins.js";

const STATES = { open: ["Open"], settled: ["Settled", "grant"], refunded: ["Refunded", "refund"] };

export function receiptsView() {
  const found = filtered(field("Charge", { name: "id", type: "search", placeholder: "Its id, or the start of it" }), async (query) => {
    if (!query.id) return empty("Enter a charge's id, as a ledger or the Pagemeter-Charge-Id header shows it.");
    const { charges } = await api("GET", "admin/charges", { query });
    if (!charges.length) return empty("No charge has that id.");
    return table({
      Charge: (receipt) => chargeButton(receipt.id, showReceipt),
      Account: (receipt) => accountLink(receipt.account),
      When: (receipt) => moment(receipt.created_at),
      State: (receipt) => tag(...STATES[receipt.state]),
      "#Pages": (receipt) => receipt.page_count,
      "#Credits": (receipt) => credits(receipt.credits),
    }, charges);
  });
  return [h("h1", {}, "Receipts"), card(null, found)];
}

export function showReceipt(id, onchange) {
  async function creditBack(json) {
    await api("POST", `admin/charges/${id}/credit`, { json });
    onchange?.();
    await content.reload();
  }
  const content = loader(async () => {
    const receipt = await api("GET", `admin/charges/${id}`);
    const facts = { Charge: h("code", {}, id), Account: accountLink(receipt.account), When: moment(receipt.created_at), Key: receipt.key_id, Tag: receipt.tag };
    const refund = partialRefund(receipt);
    return [
      figures({ State: STATES[receipt.state][0], Format: receipt.format.toUpperCase(), Pages: receipt.page_count, Credits: credits(receipt.credits) }),
      h("dl", { class: "facts" }, Object.entries(facts).map(([name, value]) => value && [h("dt", {}, name), h("dd", {}, value)])),
      linesTable(receipt.lines),
      costsTable(receipt.by_model),
      receipt.reason && notice("info", `Refunded in full. ${receipt.detail ?? reason(receipt.reason)}`),
      refund && notice("info", refund),
      millis(receipt.credited_back) > 0n
        ? notice("good", `${credits(receipt.credited_back)} credits were credited back.`)
        : receipt.state === "settled" && millis(receipt.credits) > 0n &&
          form(creditBack, row(field("Note for the ledger", { name: "reason", maxlength: 200 }), submit(`Credit ${credits(receipt.credits)} back`))),
    ];
  });
  dialog("Receipt", content);
}
