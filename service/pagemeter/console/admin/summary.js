// The top of an account's page: its balance, what it owes, and its suspension.

import { api } from "../api.js";
import { fill, h } from "../dom.js";
import { credits, millis } from "../format.js";
import { pagedTable } from "../lists.js";
import { button, card, field, figures, form, formDialog, loader, notice, titleBar } from "../widgets.js";
import { pagePrice } from "./accounts.js";
import { recordPayment } from "./credits.js";
import { accountAddress, accountPath } from "./links.js";
import { topupColumns } from "./topups.js";

export function summaryCard(name, onchange) {
  const [path, outcome] = [accountPath(name), h("div", { class: "outcome" })];
  function done(news) {
    fill(outcome, news);
    onchange();
  }
  const change = (json) => api("PATCH", path, { json }).then(() => done());

  const suspend = () =>
    formDialog("Suspend this account?", "Suspend account", (given) => change({ suspended: true, ...given }),
      h("p", {}, "It can start no new work until it is resumed. It keeps its credits and results."),
      field("Reason, which only admins see", { name: "suspension_reason", maxlength: 200 }));

  async function resume() {
    const { shortfall } = await api("GET", path);
    if (!millis(shortfall)) return change({ suspended: false });
    formDialog("Resume with the debt unpaid?", "Resume, and keep the debt", () => change({ suspended: false }),
      h("p", {}, `It still owes ${credits(shortfall)} credits, and its next paid credits go to that first. If it has paid, record the payment instead. To forgive the debt, waive it.`));
  }

  const summary = loader(async () => {
    const account = await api("GET", path);
    const owes = millis(account.shortfall) > 0n;
    return [
      card(null,
        account.suspended && suspension(account),
        account.webhook_disabled_at && notice("warning", "Its events are being dropped, because its ", h("a", { href: accountAddress(name, "/settings") }, "webhook"), " answered 410."),
        h("div", { class: "summary" },
          figures({ Balance: credits(account.balance), "Price of a page": pagePrice(account), "Monthly credits": credits(account.monthly_credits), "Requests at once": account.concurrency }),
          account.suspended ? form(resume, h("button", {}, "Resume")) : button("Suspend", suspend))),
      owes && card(null,
        titleBar(`Owes ${credits(account.shortfall)} credits`, button("Record a payment", () => recordPayment(path, account.shortfall, done), { class: "primary" })),
        await pagedTable("admin/topups", { account: name, shortfall: true }, "topups", topupColumns(done))),
    ];
  });
  return Object.assign(h("div", { class: "stack" }, summary, outcome), { reload: summary.reload });
}

const suspension = (account) =>
  notice("error", "Suspended, so it can start no new work.",
    account.suspension_reason && ` Reason: ${account.suspension_reason}`,
    account.suspended_for_shortfall && " The suspension ends once the debt is paid or waived.");
