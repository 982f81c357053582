// A month's totals for each account, and for each model.

import { api } from "../api.js";
import { h } from "../dom.js";
import { credits, millis, signed } from "../format.js";
import { csvButton, filtered, pagedTable, ROWS_AT_ONCE } from "../lists.js";
import { monthField } from "../statement.js";
import { card, field, titleBar } from "../widgets.js";
import { accountLink } from "./links.js";
import { dollars, marginsTable } from "./margins.js";

const columns = (month) => ({
  Account: (each) => accountLink(each.account, `/statement?month=${month}`),
  "#Opening": (each) => credits(each.opening_balance),
  "#Granted": (each) => signed(each.totals.grant),
  "#Charged": (each) => signed(each.totals.charge),
  "#Refunded": (each) => signed(each.totals.refund),
  "#Adjusted": (each) => signed(each.totals.adjustment),
  "#Expired": (each) => signed(each.totals.expiry),
  "#Closing": (each) => credits(each.closing_balance),
  "#Pages": (each) => each.pages.toLocaleString("en"),
});

const MODEL_COLUMNS = {
  "#Earned by models": (each) => credits(each.by_model.reduce((sum, model) => sum + millis(model.credits), 0n)),
  "#Cost of models": (each) => dollars(each.cost_usd),
};

async function report(query) {
  const first = await api("GET", "admin/usage", { query: { ...query, limit: ROWS_AT_ONCE } });
  const hasModels = first.by_model.length > 0;
  const shown = { ...columns(query.month), ...(hasModels && MODEL_COLUMNS) };
  return [
    await pagedTable("admin/usage", query, "accounts", shown, "No account fits this search.", first),
    hasModels && [h("h2", {}, "Models, over all accounts"), marginsTable(first.by_model)],
  ];
}

export function monthView() {
  const list = filtered([monthField(), field("Search", { name: "search", type: "search", placeholder: "Any part of a name", maxlength: 100 })], report);
  return [h("h1", {}, "Month"), card(null, titleBar("Credits by account", csvButton("admin/usage", list.query, (query) => `usage-${query.month}`)), list)];
}
