// Searches the accounts, and creates one.

import { api } from "../api.js";
import { h } from "../dom.js";
import { credits, millis, moment, parseAmount } from "../format.js";
import { filtered, pagedTable, searchField } from "../lists.js";
import { amountField, card, choice, field, form, loader, row, submit, tag } from "../widgets.js";
import { showKey } from "./keys.js";
import { accountLink } from "./links.js";
import { paymentMode } from "./topups.js";

export const pagePrice = (account) => (account.price_per_page === null ? "Default" : credits(account.price_per_page));

const COLUMNS = {
  Name: (account) => accountLink(account.name),
  State: (account) => h("div", { class: "tags" },
    account.suspended ? tag("Suspended", "failed") : tag("Active", "grant"),
    millis(account.shortfall) > 0n && tag(`Owes ${credits(account.shortfall)}`, "refund"),
    account.webhook_disabled_at && tag("Webhook stopped", "refund")),
  Created: (account) => moment(account.created_at),
  "#Price of a page": pagePrice,
  "#Balance": (account) => credits(account.balance),
};

export function accountsView() {
  const list = filtered([
    searchField("Any part of a name"),
    choice("State", "suspended", { "": "All", false: "Active", true: "Suspended" }),
    choice("Debt", "shortfall", { "": "All", true: "Credits are owed" }),
  ], (query) => pagedTable("admin/accounts", query, "accounts", COLUMNS, Object.keys(query).length ? "No account fits this search." : "There are no accounts yet."));

  async function create({ name = "", ...amounts }, element) {
    const json = { name: checkName(name), ...Object.fromEntries(Object.entries(amounts).map(([key, text]) => [key, parseAmount(text)])) };
    showKey((await api("POST", "admin/accounts", { json })).api_key, name);
    element.reset();
    list.reload();
    return h("div", { class: "notice good", role: "status" }, "Created ", accountLink(name));
  }
  return [
    h("h1", {}, "Accounts"),
    card("New account", form(create, row(
      field("Name", { name: "name", required: true, maxlength: 100, placeholder: "acme-corp" }),
      amountField("Opening credits", "credits", { placeholder: "0" }),
      amountField("Price of a page", "price_per_page", { placeholder: "Default" }),
      submit("Create account")))),
    loader(paymentMode),
    card(null, list),
  ];
}

/** The server has the same rule, but suggests no name. */
function checkName(name) {
  const allowed = name.replace(/[^\p{L}\p{M}\p{Nd}_.@+-]+/gu, "-").replace(/^[.@+-]+/, "");
  if (name && allowed === name) return name;
  throw new Error(`A name has letters, digits and . _ @ + - but no spaces. Try “${allowed.replace(/-+$/, "") || "acme-corp"}”.`);
}
