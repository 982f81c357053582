// Lists top-ups, and waives what is owed for one.

import { api } from "../api.js";
import { fill, h } from "../dom.js";
import { credits, millis, money } from "../format.js";
import { filtered, pagedTable } from "../lists.js";
import { TOPUP_COLUMNS, TOPUP_STATES } from "../topups.js";
import { button, card, choice, formDialog, hint, loader, notice, row } from "../widgets.js";
import { accountLink } from "./links.js";

const STATES = { "": "All", ...Object.fromEntries(Object.entries(TOPUP_STATES).map(([state, [label]]) => [state, label.split(":")[0]])) };

export const topupsView = () => [h("h1", {}, "Top-ups"), loader(paymentMode), topupsCard({})];

export function topupsCard(query, onchange) {
  const outcome = h("div", { class: "outcome" });
  const own = topupColumns((news) => {
    fill(outcome, news);
    (onchange ?? list.reload)();
  });
  const columns = query.account ? own : { Account: (topup) => accountLink(topup.account, "/topups"), ...own };
  const list = filtered([choice("State", "state", STATES), choice("Debt", "shortfall", { "": "All", true: "Credits are owed" })], (chosen) =>
    pagedTable("admin/topups", { ...query, ...chosen }, "topups", columns, Object.keys(chosen).length ? "No top-up fits these filters." : "Nothing has been bought."));
  return Object.assign(card(null, outcome, list), { reload: list.reload });
}

export const topupColumns = (onwaive) => ({
  ...TOPUP_COLUMNS,
  State: (topup) => [
    TOPUP_COLUMNS.State(topup),
    millis(topup.shortfall) > 0n && hint(`Worth ${worth(topup)}`),
    topup.state === "uncredited" && hint("Refund it at Stripe."),
  ],
  Details: (topup) => [TOPUP_COLUMNS.Details(topup), topup.payment_intent && hint(h("code", {}, topup.payment_intent))],
  "#Actions": (topup) => millis(topup.shortfall) > 0n && row(button("Waive", () => waive(topup, onwaive))),
});

/** The shortfall's share of the price, rounded up as prices are. */
function worth({ amount, currency, shortfall, credits: bought }) {
  const [whole, fraction = ""] = amount.split(".");
  const minorUnits = (BigInt(whole + fraction) * millis(shortfall) + millis(bought) - 1n) / millis(bought);
  return money(`${minorUnits}e-${fraction.length}`, currency);
}

function waive(topup, onwaive) {
  async function act() {
    const { waived } = await api("POST", `admin/topups/${topup.id}/waive`);
    onwaive(notice("good", `Waived ${credits(millis(waived) - millis(topup.waived))} credits for ${topup.account}.`));
  }
  formDialog("Waive this debt?", `Waive ${credits(topup.shortfall)} credits`, act,
    h("p", {}, `${topup.account} will never be asked for these credits, which are worth ${worth(topup)}. This cannot be undone. If it has paid for them, record the payment on its page instead.`));
}

export async function paymentMode() {
  const { payment_mode: mode } = await api("GET", "admin/topups", { query: { limit: 1 } });
  if (mode !== "test") return mode && hint("Stripe is in live mode.");
  return notice("warning", "Stripe is in test mode, so any account can get credits without paying. They expire once the keys are live.");
}
