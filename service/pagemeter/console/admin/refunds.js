// Refund rates by reason, over all accounts.

import { api } from "../api.js";
import { h } from "../dom.js";
import { count, credits, reason } from "../format.js";
import { card, empty, figures, loader, table } from "../widgets.js";

export function refundsView() {
  const percent = (rate) => (rate === null ? "—" : rate.toLocaleString("en", { style: "percent", maximumFractionDigits: 1 }));
  const rates = loader(async () => {
    const { charged, refunds } = await api("GET", "admin/refunds");
    const total = refunds.reduce((sum, each) => sum + each.count, 0);
    return [
      card(null, figures({ Charged: `${credits(charged.credits)} credits`, For: count(charged.pages, "page"), Refunds: `${total} of ${charged.count}`, "Refund rate": percent(charged.count ? total / charged.count : null) })),
      card("By reason", refunds.length
        ? table({
            Reason: (each) => [reason(each.reason), h("br"), h("code", { class: "quiet" }, each.reason)],
            "Share of charges": (each) => h("span", { class: "rate" }, h("progress", { value: each.rate ?? 0, "aria-hidden": "true" }), percent(each.rate)),
            "#Refunds": (each) => each.count,
            "#Pages": (each) => each.pages,
            "#Credits": (each) => credits(each.credits),
          }, refunds)
        : empty("Nothing was refunded.")),
    ];
  });
  return [h("h1", {}, "Refunds in the last 30 days"), rates];
}
