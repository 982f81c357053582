// The webhook deliveries that have failed, and wait to be tried again.

import { h } from "../dom.js";
import { moment } from "../format.js";
import { pagedTable } from "../lists.js";
import { button, card, hint, loader, titleBar } from "../widgets.js";
import { accountLink } from "./links.js";

const COLUMNS = {
  Event: (each) => [h("code", {}, each.type), hint(moment(each.timestamp))],
  "Last failure": (each) => each.cause[0].toUpperCase() + each.cause.slice(1),
  "Next try": (each) => moment(each.next_attempt_at),
  "#Tries": (each) => each.attempts,
};

export function failuresCard(query) {
  const columns = query.account ? COLUMNS : { Account: (each) => accountLink(each.account, "/settings"), ...COLUMNS };
  const list = loader(() => pagedTable("admin/webhook-failures", query, "failures", columns, "No delivery is failing."));
  return card(null,
    titleBar("Failed deliveries", button("Refresh", list.reload)),
    hint("An event is tried again for three days, and leaves this list once it is delivered or given up."),
    list);
}

export const webhooksView = () => [h("h1", {}, "Webhooks"), failuresCard({})];
