// Finds and lists receipts, and credits a charge back.

import { api } from "../api.js";
import { h } from "../dom.js";
import { credits, millis, moment, reason } from "../format.js";
import { chargeButton, keyField } from "../ledger.js";
import { linesTable, partialRefund } from "../lines.js";
import { filtered, pagedTable } from "../lists.js";
import { card, choice, clipped, dialog, empty, field, figures, form, loader, notice, row, submit, table, tag } from "../widgets.js";
import { noteField } from "./credits.js";
import { accountLink, isErased } from "./links.js";
import { costsTable } from "./margins.js";

const STATES = { open: ["Open"], settled: ["Settled", "grant"], refunded: ["Refunded", "refund"] };

/** `more` are the columns that follow the first. */
const columns = (more, onchange) => ({
  Charge: (receipt) => chargeButton(receipt.id, (id) => showReceipt(id, onchange)),
  ...more,
  When: (receipt) => moment(receipt.created_at),
  State: (receipt) => tag(...STATES[receipt.state]),
  "#Pages": (receipt) => receipt.page_count,
  "#Credits": (receipt) => credits(receipt.credits),
});

export function accountReceiptsCard(path, keysPath, onchange) {
  const states = { "": "All", ...Object.fromEntries(Object.entries(STATES).map(([state, [label]]) => [state, label])) };
  const shown = columns({ Key: (receipt) => receipt.key_id && h("code", {}, receipt.key_id), Tag: (receipt) => receipt.tag && clipped(receipt.tag) }, onchange);
  return card(null, filtered([choice("State", "state", states), keyField(keysPath), field("Tag", { name: "tag", type: "search", placeholder: "The whole tag" })], (query) =>
    pagedTable(`${path}/charges`, query, "charges", shown, Object.keys(query).length ? "No receipt fits these filters." : "Nothing has been charged.")));
}

export function receiptsView() {
  const found = filtered(field("Charge", { name: "id", type: "search", placeholder: "Its id, or the start of it" }), async (query) => {
    if (!query.id) return empty("Enter a charge's id, as a ledger or the Pagemeter-Charge-Id header shows it. An account's page lists all of its receipts.");
    const { charges } = await api("GET", "admin/charges", { query });
    if (!charges.length) return empty("No charge has that id.");
    return table(columns({ Account: (receipt) => accountLink(receipt.account, "/receipts") }), charges);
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
        : receipt.state === "settled" && millis(receipt.credits) > 0n && !isErased(receipt.account) &&
          form(creditBack, row(noteField(), submit(`Credit ${credits(receipt.credits)} back`))),
    ];
  });
  dialog("Receipt", content);
}
