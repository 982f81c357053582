// The operator's views: accounts, credits, keys and refund rates.

import { api } from "./api.js";
import { h } from "./dom.js";
import { count, credits, moment, reason } from "./format.js";
import { ledger } from "./ledger.js";
import { button, card, choice, copyButton, dialog, empty, field, figures, form, loader, notice, row, submit, table } from "./widgets.js";

const price = (account) => (account.price_per_page === null ? "Default" : credits(account.price_per_page));
const amount = (label, name, more) => field(label, { name, inputmode: "decimal", ...more });

const showKey = (key) =>
  dialog("New key", h("p", {}, "It is shown only this once."), h("code", { class: "secret" }, key), row(copyButton("Copy key", () => key)));

export function accountsView() {
  const list = loader(async () => {
    const { accounts } = await api("GET", "admin/accounts");
    if (!accounts.length) return empty("There are no accounts yet.");
    return table({
      Name: ({ name }) => h("a", { href: `#accounts/${encodeURIComponent(name)}` }, name),
      Created: (account) => moment(account.created_at),
      "#Price of a page": price,
      "#Requests at once": (account) => account.concurrency,
      "#Balance": (account) => credits(account.balance),
    }, accounts);
  });
  async function create(json, element) {
    showKey((await api("POST", "admin/accounts", { json })).api_key);
    element.reset();
    list.reload();
  }
  return [
    h("h1", {}, "Accounts"),
    card(null, list),
    card("New account", form(create, row(
      field("Name", { name: "name", required: true }),
      amount("Opening credits", "credits", { placeholder: "0" }),
      amount("Price of a page", "price_per_page", { placeholder: "Default" }),
      submit("Create account")))),
  ];
}

export function accountView(name) {
  const home = `admin/accounts/${encodeURIComponent(name)}`;
  const book = ledger(`${home}/ledger`);
  const summary = loader(async () => {
    const account = await api("GET", home);
    return figures({ Balance: credits(account.balance), "Price of a page": price(account), "Requests at once": account.concurrency });
  });
  async function credit(json, element) {
    const entry = await api("POST", `${home}/credits`, { json });
    element.reset();
    [summary, book].forEach((part) => part.reload());
    return notice("good", `Entry ${entry.id} of ${moment(entry.created_at)} holds these ${credits(entry.amount)} credits.`);
  }
  return [
    h("h1", {}, h("a", { href: "#accounts" }, "Accounts"), ` / ${name}`),
    card(null, summary),
    card("Add credits", form(credit, row(
      field("Amount", { name: "amount", required: true }),
      choice("Kind of entry", "kind", { grant: "Grant", adjustment: "Adjustment, up or down" }),
      field("Reference", { name: "reference", placeholder: "Applied only once" }),
      field("Note", { name: "reason" }),
      submit("Add credits")))),
    keys(home),
    loader(async () => settings(home, await api("GET", home), summary)),
    book,
  ];
}

function settings(home, account, summary) {
  const secret = h("code", {}, account.webhook_secret ?? "none");
  async function save(given) {
    const changed = await api("PATCH", home, { json: { price_per_page: null, webhook_url: null, ...given } });
    secret.textContent = changed.webhook_secret ?? "none";
    summary.reload();
    return notice("good", "Saved.");
  }
  return card("Terms",
    form(save, row(
      amount("Price of a page", "price_per_page", { value: account.price_per_page, placeholder: "Default" }),
      field("Requests at once", { name: "concurrency", type: "number", min: 1, required: true, value: account.concurrency }),
      amount("Low balance", "low_balance", { value: account.low_balance, required: true }),
      field("Webhook URL", { name: "webhook_url", type: "url", value: account.webhook_url }),
      submit("Save terms"))),
    h("details", {}, h("summary", { class: "quiet small" }, "Webhook secret"), secret));
}

function keys(home) {
  function revoke(key) {
    async function confirm() {
      await api("DELETE", `admin/keys/${key.id}`);
      box.close();
      list.reload();
    }
    const box = dialog("Revoke this key?", h("p", {}, "Whatever uses ", h("code", {}, key.id), " stops working at once."), form(confirm, row(submit("Revoke key"))));
  }
  const list = loader(async () =>
    table({
      Key: (key) => h("code", {}, `${key.id}_…`),
      Created: (key) => moment(key.created_at),
      "#State": (key) => (key.revoked_at ? `Revoked ${moment(key.revoked_at)}` : button("Revoke", () => revoke(key), { "aria-label": `Revoke ${key.id}` })),
    }, (await api("GET", `${home}/keys`)).keys));
  async function create() {
    showKey((await api("POST", `${home}/keys`)).api_key);
    list.reload();
  }
  return card(null, h("div", { class: "bar" }, h("h2", {}, "Keys"), form(create, h("button", {}, "New key"))), list);
}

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
