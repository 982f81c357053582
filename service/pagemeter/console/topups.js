// A top-up, as its buyer and an admin see it.

import { credits, millis, moment, money } from "./format.js";
import { tag } from "./widgets.js";

export const TOPUP_STATES = {
  open: ["Not paid yet"],
  processing: ["Payment on its way"],
  paid: ["Paid", "grant"],
  failed: ["Payment failed", "failed"],
  expired: ["Not paid", "plain"],
  uncredited: ["Wrong amount: ask the operator", "failed"],
};

export const TOPUP_COLUMNS = {
  When: (topup) => moment(topup.created_at),
  State: (topup) => (millis(topup.shortfall) ? tag(`${credits(topup.shortfall)} credits owed`, "failed") : tag(...TOPUP_STATES[topup.state])),
  Details: (topup) => [
    topup.mode === "test" && (topup.credits_expired_at ? "Test payment, expired" : "Test payment"),
    Number(topup.refunded) && `${money(topup.refunded, topup.currency)} refunded`,
    Number(topup.disputed) && `${money(topup.disputed, topup.currency)} disputed`,
    millis(topup.taken_back) && `${credits(topup.taken_back)} credits taken back`,
    millis(topup.waived) && `${credits(topup.waived)} waived`,
  ].filter(Boolean).join(" · "),
  "#Credits": (topup) => credits(topup.credits),
  "#Price": (topup) => money(topup.amount, topup.currency),
};
