// Tells a customer, above every view, of a suspension or a debt, and what ends it.

import { h } from "./dom.js";
import { credits, millis } from "./format.js";
import { notice } from "./widgets.js";

const SUSPENDED = "This account is suspended, and can start no new work.";

export function standing({ suspended, suspended_for_shortfall: endsOncePaid, shortfall, credit_price: isForSale }) {
  // A restricted key is told nothing of the account's money.
  if (shortfall === null) return suspended && notice("error", h("strong", {}, SUSPENDED), " Ask its owner, who can see what ends the suspension.");
  const owed = `${credits(shortfall)} credits`;
  const debt = `owes ${owed}, which were spent before their payment was refunded or disputed. `;
  const pay = isForSale ? [h("a", { href: "#billing" }, `buy at least ${owed}`), ", or settle with the operator."] : "settle with the operator.";
  if (endsOncePaid) return notice("error", h("strong", {}, SUSPENDED), ` It ${debt}To end the suspension, `, pay);
  const owes = millis(shortfall) > 0n;
  if (!suspended) return owes && notice("warning", `This account ${debt}Its next paid credits go to that first. To clear it, `, pay);
  return notice("error", h("strong", {}, "The operator has suspended this account, so it can start no new work."), " Only the operator can resume it.",
    owes && [` It also ${debt}To clear that, `, pay]);
}
