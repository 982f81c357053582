// A month's totals for each account.

import { h } from "../dom.js";
import { credits, signed } from "../format.js";
import { csvButton, filtered, pagedTable } from "../lists.js";
import { monthField } from "../statement.js";
import { card, field, titleBar } from "../widgets.js";
import { accountLink } from "./links.js";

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

export function monthView() {
  const list = filtered([monthField(), field("Search", { name: "search", type: "search", placeholder: "Any part of a name", maxlength: 100 })],
    (query) => pagedTable("admin/usage", query, "accounts", columns(query.month), "No account fits this search."));
  return [h("h1", {}, "Month"), card(null, titleBar("Credits by account", csvButton("admin/usage", list.query, (query) => `usage-${query.month}`)), list)];
}
