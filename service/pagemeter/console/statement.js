// A month's statement, and the credits that expire. An account and an admin see the same.

import { api } from "./api.js";
import { h } from "./dom.js";
import { count, credits, moment, monthName, signed } from "./format.js";
import { itemsTable } from "./lines.js";
import { csvButton, filtered, longTable } from "./lists.js";
import { card, clipped, empty, figures, hint, table, titleBar } from "./widgets.js";

const MONTHS_LISTED = 36;
const TOTALS = { grant: "Granted or bought", charge: "Charged", refund: "Refunded", adjustment: "Adjusted", expiry: "Expired" };

/** Firefox and Safari have no month input. */
export function monthField() {
  const now = new Date();
  const month = (back) => new Date(Date.UTC(now.getUTCFullYear(), now.getUTCMonth() - back)).toISOString().slice(0, 7);
  const months = Array.from({ length: MONTHS_LISTED }, (_, back) => month(back));
  return h("label", { class: "month" }, "Month, in UTC", h("select", { name: "month" }, months.map((value) => h("option", { value }, monthName(value)))));
}

/** How a month's balance moved, and what was spent in it. */
export function sums(summary) {
  const totals = Object.entries(TOTALS).map(([kind, label]) => [label, signed(summary.totals[kind])]);
  return h("div", { class: "sums stack" },
    figures({ "Opening balance": credits(summary.opening_balance), ...Object.fromEntries(totals), "Closing balance": credits(summary.closing_balance) }),
    hint(`Spent ${credits(summary.credits)} credits on ${count(summary.pages, "page")}.`,
      Number(summary.credited_back) > 0 && ` That leaves out ${credits(summary.credited_back)} that were credited back, as adjustments.`));
}

/** `ledgerView` is the address of the same account's ledger. */
export function statementCard(path, ledgerView) {
  const spending = { "#Charges": (each) => each.charges.toLocaleString("en"), "#Pages": (each) => each.pages.toLocaleString("en"), "#Credits": (each) => credits(each.credits) };
  const key = (each) => (each.key_id ? [each.key_name && clipped(each.key_name), h("a", { href: `${ledgerView}?key=${each.key_id}` }, h("code", {}, each.key_id))] : "Not recorded");
  const month = filtered(monthField(), async (query) => {
    const statement = await api("GET", path, { query });
    return [
      sums(statement),
      statement.by_key.length ? table({ Key: key, ...spending }, statement.by_key) : empty("Nothing was charged in this month."),
      statement.by_tag.some((each) => each.tag) && (await longTable(`tags of ${query.month}`, statement.by_tag, { Tag: (each) => clipped(each.tag ?? "No tag"), ...spending })),
      itemsTable(statement.by_item),
    ];
  });
  const whole = card(null, titleBar("Statement", csvButton(path, month.query, (query) => `statement-${query.month}`)), month);
  return Object.assign(whole, { reload: month.reload });
}

export const expiringCard = (expiring) =>
  card("Credits that expire", expiring.length
    ? [
        table({
          Expires: (each) => moment(each.expires_at),
          Category: (each) => (each.category === "paid" ? "Paid" : "Promotional"),
          "#Credits left": (each) => credits(each.credits),
        }, expiring),
        hint("What expires first is spent first."),
      ]
    : hint("None of these credits expire."));
