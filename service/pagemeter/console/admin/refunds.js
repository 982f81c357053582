// Refund rates by reason over all accounts, and the refunds behind each.

import { api } from "../api.js";
import { h } from "../dom.js";
import { count, credits, moment, reason } from "../format.js";
import { chargeButton } from "../ledger.js";
import { filtered, pagedTable } from "../lists.js";
import { card, empty, field, figures, table } from "../widgets.js";
import { accountLink } from "./links.js";
import { showReceipt } from "./receipts.js";

const DAYS_AT_FIRST = 30;
const DAY_MS = 24 * 3600 * 1000;

const percent = (rate) => (rate === null ? "—" : rate.toLocaleString("en", { style: "percent", maximumFractionDigits: 1 }));
const addDays = (moment, days) => new Date(+new Date(moment) + days * DAY_MS).toISOString().slice(0, 10);

/** The API's `until` is the day after the last. */
function toQuery({ since, until }) {
  if (since > until) throw new Error("The period ends before it starts.");
  return { ...(since && { since }), ...(until && { until: addDays(until, 1) }) };
}

const REFUND_COLUMNS = {
  When: (refund) => moment(refund.created_at),
  Account: (refund) => accountLink(refund.account),
  Charge: (refund) => chargeButton(refund.charge_id, showReceipt),
  "#Credits": (refund) => credits(refund.credits),
};

export function refundsView(code) {
  const date = (label, name, days) => field(label, { name, type: "date", value: addDays(Date.now(), days), max: "8999-12-30" });
  const period = [date("From, in UTC", "since", 1 - DAYS_AT_FIRST), date("To, in UTC", "until", 0)];
  if (!code) return [h("h1", {}, "Refunds"), card(null, filtered(period, rates))];
  const list = (chosen) => pagedTable(`admin/refunds/${encodeURIComponent(code)}`, toQuery(chosen), "refunds", REFUND_COLUMNS, "Nothing was refunded for this reason.");
  return [h("h1", {}, h("a", { href: "#refunds" }, "Refunds"), ` / ${reason(code)}`), card(null, filtered(period, list))];
}

async function rates(chosen) {
  const { charged, refunds } = await api("GET", "admin/refunds", { query: toQuery(chosen) });
  const total = refunds.reduce((sum, each) => sum + each.count, 0);
  const link = (code) => h("a", { href: `#refunds/${code}?${new URLSearchParams(chosen)}` }, reason(code));
  return [
    h("div", { class: "sums" }, figures({
      Charged: `${credits(charged.credits)} credits`,
      For: count(charged.pages, "page"),
      Refunds: `${total} of ${count(charged.count, "charge")}`,
      "Refund rate": percent(charged.count ? total / charged.count : null),
    })),
    refunds.length
      ? table({
          Reason: (each) => [link(each.reason), h("br"), h("code", { class: "quiet" }, each.reason)],
          "Share of charges": (each) => h("span", { class: "rate" }, h("progress", { value: each.rate ?? 0, "aria-hidden": "true" }), percent(each.rate)),
          "#Refunds": (each) => each.count,
          "#Pages": (each) => each.pages,
          "#Credits": (each) => credits(each.credits),
        }, refunds)
      : empty("Nothing was refunded."),
  ];
}
