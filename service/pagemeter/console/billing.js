// The customer buys credits, and sees what expires and each month's statement.

import { api } from "./api.js";
import { account, refreshBalance, withBalance } from "./balance.js";
import { h } from "./dom.js";
import { credits, millis, moment, money, parseAmount } from "./format.js";
import { pagedTable } from "./lists.js";
import { expiringCard, statementCard } from "./statement.js";
import { amountField, card, figures, form, hint, loader, notice, row, submit, tag } from "./widgets.js";

// Stripe's report of a payment can arrive after the customer has come back.
const POLL_MS = 2000;
const STATES = {
  open: ["Not paid yet"],
  processing: ["Payment on its way"],
  paid: ["Paid", "grant"],
  failed: ["Payment failed", "failed"],
  expired: ["Not paid", "plain"],
  uncredited: ["Wrong amount: ask the operator", "failed"],
};

export function billingView() {
  const statement = statementCard("statement");
  const purchases = loader(async () => {
    const [newest] = (await api("GET", "topups", { query: { limit: 1 } })).topups;
    if (!newest) return null;
    const list = await pagedTable("topups", {}, "topups", PURCHASE_COLUMNS);
    if (["open", "processing"].includes(newest.state)) watch(newest);
    return card("Purchases", list);
  });

  async function watch(topup) {
    const now = await api("GET", `topups/${topup.id}`).catch(() => topup);
    if (!purchases.isConnected) return;
    if (now.state === topup.state) return void setTimeout(watch, POLL_MS, topup);
    refreshBalance();
    [purchases, statement].forEach((part) => part.reload());
  }

  return [
    h("h1", {}, "Billing"),
    account.payment_mode === "test" && withBalance(testModeNotice),
    card(null, withBalance(summary)),
    h("div", { class: "pair" }, card("Buy credits", checkout(account)), withBalance((now) => expiringCard(now.expiring))),
    purchases,
    statement,
  ];
}

const testModeNotice = ({ test_credits: bought = "0" }) =>
  notice("warning", "Test mode: no real money is paid, and credits bought now expire once payments are live.",
    millis(bought) > 0n && ` The balance has ${credits(bought)} test credits.`);

function summary({ balance, price_per_page: price }) {
  const pages = millis(price) ? (millis(balance) / millis(price)).toLocaleString("en") : "Any number";
  return figures({ Balance: credits(balance), "Price of a page": credits(price), "Pages that it pays for": pages });
}

function checkout({ credit_price: price, currency, payment_mode: mode }) {
  if (!price) return hint("This server does not sell credits. Ask its operator for more.");
  async function buy(given) {
    const topup = await api("POST", "topups", { json: { credits: parseAmount(given.credits) } });
    location.assign(topup.url);
  }
  return [
    form(buy, row(amountField("Credits to buy", "credits", { required: true, placeholder: "1,000" }), submit("Continue to payment"))),
    hint(`A credit costs ${money(price, currency)}. You see the total and pay at Stripe.`, mode === "live" && " Bought credits never expire."),
  ];
}

const PURCHASE_COLUMNS = {
  When: (topup) => moment(topup.created_at),
  State: (topup) => tag(...STATES[topup.state]),
  Details: (topup) => [
    topup.mode === "test" && (topup.credits_expired_at ? "Test payment, expired" : "Test payment"),
    Number(topup.refunded) && `${money(topup.refunded, topup.currency)} refunded`,
    Number(topup.disputed) && `${money(topup.disputed, topup.currency)} disputed`,
    millis(topup.taken_back) && `${credits(topup.taken_back)} credits taken back`,
    millis(topup.shortfall) && `${credits(topup.shortfall)} credits owed`,
  ].filter(Boolean).join(" · "),
  "#Credits": (topup) => credits(topup.credits),
  "#Price": (topup) => money(topup.amount, topup.currency),
};
