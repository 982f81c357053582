// The balance, the last thirty days, and the ledger.

import { api } from "./api.js";
import { account, withBalance } from "./balance.js";
import { h } from "./dom.js";
import { count, credits, day, millis } from "./format.js";
import { ledger } from "./ledger.js";
import { itemsTable } from "./lines.js";
import { showReceipt } from "./result.js";
import { card, empty, figures, loader } from "./widgets.js";

export function usageView() {
  // The ledger's times are local, so the chart's days must be too.
  const query = { time_zone: Intl.DateTimeFormat().resolvedOptions().timeZone };
  const summary = loader(async () => {
    const { days, by_item: items } = await api("GET", "usage", { query });
    const sum = (name) => days.reduce((total, each) => total + millis(each[name]), 0n);
    return [
      card(null, figures({
        ...(account.balance && { Balance: withBalance((now) => credits(now.balance)) }),
        "Price of a page": withBalance((now) => credits(now.price_per_page)),
        "Spent in 30 days": credits(sum("charged") - sum("refunded") - sum("credited_back")),
        "Refunded in 30 days": credits(sum("refunded")),
        ...(sum("credited_back") && { "Credited back in 30 days": credits(sum("credited_back")) }),
      })),
      card("Credits a day", days.some(isBusy) ? chart(days) : empty("Nothing was read in the last 30 days."), itemsTable(items)),
    ];
  });
  return [h("h1", {}, "Usage"), summary, ledger("ledger", showReceipt, account.role === "owner" && "keys")];
}

const isBusy = (each) => each.charges || each.refunds || each.credited_back_pages;

function chart(days) {
  // Credits may be given back on a later day than their charge.
  const givenBack = (each) => millis(each.refunded) + millis(each.credited_back);
  const spent = (each) => millis(each.charged) - givenBack(each);
  const heights = (each) => ({ refunded: Number(givenBack(each)) / 1000, spent: Math.max(0, Number(spent(each)) / 1000) });
  const top = roundUp(Math.max(...days.map(heights).map((bar) => bar.spent + bar.refunded)));
  const pagesRead = (each) => Math.max(0, each.pages - each.refunded_pages);
  const tell = (each) => `${day(each.date)}: ${count(pagesRead(each), "page")} read, ${credits(spent(each))} spent, ${credits(each.refunded)} refunded` +
    (each.credited_back_pages ? `, ${credits(each.credited_back)} credited back` : "");
  const caption = h("p", { class: "quiet small" }, tell(days.at(-1)));

  function column(each) {
    const point = () => (caption.textContent = tell(each));
    const parts = Object.entries(heights(each)).map(([kind, value]) => {
      const part = h("div", { class: kind });
      part.style.height = `${(100 * value) / top}%`;
      return part;
    });
    return h("div", { role: "img", "aria-label": tell(each), tabindex: isBusy(each) ? 0 : null, onpointerenter: point, onfocus: point }, parts);
  }

  const labels = (kind, texts) => h("div", { class: kind, "aria-hidden": "true" }, texts.map((text) => h("span", {}, text)));
  return [
    h("div", { class: "chart" },
      labels("scale", [top, top / 2, 0].map((value) => value.toLocaleString("en"))),
      h("div", { class: "columns" }, days.map(column)),
      labels("dates", [days[0], days[days.length >> 1], days.at(-1)].map((each) => day(each.date)))),
    h("div", { class: "bar" }, caption, h("p", { class: "legend small" }, h("i", { class: "spent" }), "Spent", h("i", { class: "refunded" }), "Given back")),
  ];
}

function roundUp(value) {
  const step = 2 * 10 ** Math.floor(Math.log10(value || 1) - 0.3);
  return Math.ceil((value || 1) / step) * step;
}
