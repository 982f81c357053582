// A month's totals: over all accounts, for each account, and for each model.

import { api } from "../api.js";
import { fill, h } from "../dom.js";
import { count, credits, millis, signed } from "../format.js";
import { csvButton, filtered, LIMIT_MAX, longTable, searchField } from "../lists.js";
import { monthField, sums } from "../statement.js";
import { button, card, empty, titleBar } from "../widgets.js";
import { accountLink } from "./links.js";
import { dollars, marginsTable } from "./margins.js";

const total = (records, amount) => records.reduce((sum, each) => sum + millis(amount(each)), 0n);
const kind = (name) => [(each) => millis(each.totals[name]), signed];
const amount = (name) => [(each) => millis(each[name]), credits];

/** Each column's number, and how it is written. */
const NUMBERS = {
  Opening: amount("opening_balance"),
  Granted: kind("grant"),
  Charged: kind("charge"),
  Refunded: kind("refund"),
  Adjusted: kind("adjustment"),
  Expired: kind("expiry"),
  Closing: amount("closing_balance"),
  Spent: amount("credits"),
  Pages: [(each) => each.pages, (pages) => pages.toLocaleString("en")],
};
const MODEL_NUMBERS = {
  "Earned by models": [(each) => total(each.by_model, (model) => model.credits), credits],
  "Cost of models": [(each) => Number(each.cost_usd), dollars],
};

export function monthView() {
  const order = h("input", { type: "hidden", name: "sort" });
  let loaded = {};
  const list = filtered([monthField(), searchField("Any part of a name"), order], async ({ sort = "Account", ...query }) => {
    const id = String(new URLSearchParams(query));
    if (loaded.id !== id) loaded = { id, ...(await readAll(query)) };
    const { accounts, by_model: models } = loaded;
    const numbers = { ...NUMBERS, ...(models.length > 0 && MODEL_NUMBERS) };
    const columns = Object.fromEntries([
      ["Account", (each) => accountLink(each.account, `/statement?month=${query.month}`)],
      ...Object.entries(numbers).map(([name, [number, write]]) => [`#${name}`, (each) => write(number(each))]),
    ]);
    return [
      accounts.length
        ? [h("h3", {}, `Total of ${count(accounts.length, "account")}`), sums(overall(accounts)), sortable(await longTable(id, sorted(accounts, numbers, sort), columns), order)]
        : empty("No account fits this search."),
      models.length > 0 && [h("h2", {}, "Models, over all accounts"), marginsTable(models)],
    ];
  });
  const csvQuery = () => Object.fromEntries(Object.entries(list.query()).filter(([name]) => name !== "sort"));
  return [h("h1", {}, "Month"), card(null, titleBar("Credits by account", csvButton("admin/usage", csvQuery, (query) => `usage-${query.month}`)), list)];
}

/** Totals and sorting need every account. */
async function readAll(query) {
  const read = (more) => api("GET", "admin/usage", { query: { ...query, limit: LIMIT_MAX, ...more } });
  const report = await read();
  for (let page = report; page.next; report.accounts.push(...page.accounts)) page = await read({ cursor: page.next });
  return report;
}

function overall(accounts) {
  const sumsOf = (names, source) => Object.fromEntries(names.map((name) => [name, total(accounts, (each) => source(each)[name])]));
  return {
    ...sumsOf(["opening_balance", "closing_balance", "credits", "credited_back"], (each) => each),
    totals: sumsOf(Object.keys(accounts[0].totals), (each) => each.totals),
    pages: accounts.reduce((sum, each) => sum + each.pages, 0),
  };
}

/** `sort` is a column's heading: largest first, whatever the sign, or by name. A minus before it reverses that. */
function sorted(accounts, numbers, sort) {
  const [number] = numbers[sort.replace(/^-/, "")] ?? [() => 0];
  const inOrder = accounts.toSorted((a, b) => Math.abs(Number(number(b))) - Math.abs(Number(number(a))));
  return sort.startsWith("-") ? inOrder.reverse() : inOrder;
}

/** Makes each heading a button that sets the filter `order`. */
function sortable([shown, more], order) {
  const sort = order.value || "Account";
  shown.classList.add("sortable");
  for (const cell of shown.querySelectorAll("th")) {
    const name = cell.textContent;
    if ([name, `-${name}`].includes(sort)) cell.ariaSort = (sort === name) === (name === "Account") ? "ascending" : "descending";
    fill(cell, button(name, () => {
      order.value = sort === name ? `-${name}` : name;
      order.dispatchEvent(new Event("input", { bubbles: true }));
    }));
  }
  return [shown, more];
}
