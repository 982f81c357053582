// The customer buys credits, and sees what expires and each month's statement.

import { api } from "./api.js";
import { account, refreshBalance, withBalance } from "./balance.js";
import { h } from "./dom.js";
import { credits, millis, money, parseAmount } from "./format.js";
import { pagedTable } from "./lists.js";
import { expiringCard, statementCard } from "./statement.js";
import { TOPUP_COLUMNS } from "./topups.js";
import { amountField, card, figures, form, hint, loader, notice, row, submit } from "./widgets.js";

// Stripe's report of a payment can arrive after the customer has come back.
const POLL_MS = 2000;

export function billingView() {
  const statement = statementCard("statement", "#usage");
  const purchases = loader(async () => {
    const [newest] = (await api("GET", "topups", { query: { limit: 1 } })).topups;
    if (!newest) return null;
    const list = await pagedTable("topups", {}, "topups", TOPUP_COLUMNS);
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
    withBalance(({ shortfall }) => millis(shortfall) > 0n && notice("info", `The first ${credits(shortfall)} credits that you buy pay what is owed, and only the rest reach the balance.`)),
    hint(`A credit costs ${money(price, currency)}. You see the total and pay at Stripe.`, mode === "live" && " Bought credits never expire."),
  ];
}
