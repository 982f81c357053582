// A ledger with its filters, for an account or for an admin.

import { api } from "./api.js";
import { account } from "./balance.js";
import { fill, h } from "./dom.js";
import { credits, midnight, moment, reason, signed } from "./format.js";
import { csvButton, filtered, pagedTable } from "./lists.js";
import { button, card, choice, field, tag, titleBar } from "./widgets.js";

const KINDS = { "": "All", charge: "Charge", refund: "Refund", grant: "Grant", adjustment: "Adjustment", expiry: "Expiry" };
const OWN_REASONS = {
  monthly_allowance: "Monthly credits",
  test_credits: "Bought in test mode",
  topup: "Bought",
  topup_reversed: "A payment was refunded or disputed",
  topup_restored: "A payment's refund or dispute was undone",
};

/** Starts a reference that the console made up. It means nothing to a reader. */
export const OWN_REFERENCE = "console:";

export const chargeButton = (id, open) => button(id.slice(0, 8), () => open(id), { class: "link", "aria-label": `Charge ${id}` });

/** It suggests the keys at `keysPath`, by name. An id can be typed even if they cannot be listed. */
export function keyField(keysPath) {
  const suggestions = h("datalist", { id: "keys" });
  const option = (key) => h("option", { value: key.id }, key.name);
  if (keysPath) api("GET", keysPath).then(({ keys }) => fill(suggestions, keys.map(option)), () => {});
  return [field("Key", { name: "key", type: "search", list: "keys", placeholder: "pm_…" }), suggestions];
}

export function ledger(path, openCharge, keysPath) {
  const columns = {
    When: (entry) => moment(entry.created_at),
    Kind: (entry) => tag(KINDS[entry.kind], entry.kind),
    Details: details,
    Charge: (entry) => entry.charge_id && chargeButton(entry.charge_id, openCharge),
    "#Amount": (entry) => signed(entry.amount),
    ...(account?.role !== "restricted" && { "#Balance": (entry) => credits(entry.balance_after) }),
  };
  const entries = filtered([
    choice("Kind", "kind", KINDS),
    field("From", { name: "since", type: "date" }),
    field("To", { name: "until", type: "date" }),
    keyField(keysPath),
    field("Charge", { name: "charge_id", type: "search", placeholder: "Id, or its start" }),
  ], (chosen) => pagedTable(path, toQuery(chosen), "entries", columns, Object.keys(chosen).length ? "No entry fits these filters." : "The ledger is empty."));
  const whole = card(null, titleBar("Ledger", csvButton(path, () => toQuery(entries.query()), () => "ledger")), entries);
  return Object.assign(whole, { reload: entries.reload });
}

const toQuery = ({ since, until, ...rest }) => ({ ...rest, ...(since && { since: midnight(since) }), ...(until && { until: midnight(until, 1) }) });

function details(entry) {
  if (entry.kind === "refund") return reason(entry.reason);
  if (entry.kind === "adjustment" && entry.charge_id) return ["Credited back", entry.reason].filter(Boolean).join(" · ");
  if (Object.hasOwn(OWN_REASONS, entry.reason)) return OWN_REASONS[entry.reason];
  return [
    entry.reason,
    !entry.reference?.startsWith(OWN_REFERENCE) && entry.reference,
    entry.category === "promotional" && "Promotional",
    entry.expires_at && `Expires ${moment(entry.expires_at)}`,
  ].filter(Boolean).join(" · ");
}
