// One account: its balance, suspension, and a section at a time.

import { api } from "../api.js";
import { h } from "../dom.js";
import { credits } from "../format.js";
import { ledger } from "../ledger.js";
import { expiringCard, statementCard } from "../statement.js";
import { button, card, field, figures, form, formDialog, loader, notice } from "../widgets.js";
import { pagePrice } from "./accounts.js";
import { creditsCard } from "./credits.js";
import { accountKeysCard } from "./keys.js";
import { accountPath } from "./links.js";
import { showReceipt } from "./receipts.js";
import { termsCard, webhookCard } from "./settings.js";
import { failuresCard } from "./webhooks.js";

export function accountView(name) {
  const path = accountPath(name);
  const summary = loader(async () => {
    const account = await api("GET", path);
    return card(null,
      account.suspended && notice("error", "Suspended, so it can start no new work.", account.suspension_reason && ` Reason: ${account.suspension_reason}`),
      h("div", { class: "summary" },
        figures({ Balance: credits(account.balance), "Price of a page": pagePrice(account), "Monthly credits": credits(account.monthly_credits), "Requests at once": account.concurrency }),
        account.suspended ? form(() => change({ suspended: false }), h("button", {}, "Resume")) : button("Suspend", suspend)));
  });

  async function change(json) {
    await api("PATCH", path, { json });
    await summary.reload();
  }

  const suspend = () =>
    formDialog("Suspend this account?", "Suspend account", (given) => change({ suspended: true, ...given }),
      h("p", {}, "It can start no new work until it is resumed. It keeps its credits and results."),
      field("Reason, which only admins see", { name: "suspension_reason", maxlength: 200 }));

  const sections = {
    Credits() {
      const reload = () => [summary, expiring, entries].forEach((part) => part.reload());
      const expiring = loader(async () => expiringCard((await api("GET", `${path}/expiring`)).expiring));
      const entries = ledger(`${path}/ledger`, (id) => showReceipt(id, reload));
      return [creditsCard(path, reload), expiring, entries];
    },
    Keys: () => accountKeysCard(path),
    Statement: () => statementCard(`${path}/statement`),
    Settings: () => loader(async () => {
      const account = await api("GET", path);
      return [termsCard(path, account, summary.reload), webhookCard(path, account), failuresCard({ account: name })];
    }),
  };
  const named = location.hash.split("?")[0].split("/")[2];
  const current = Object.keys(sections).find((title) => title.toLowerCase() === named) ?? "Credits";
  const link = (title) => h("a", { href: `#accounts/${encodeURIComponent(name)}/${title.toLowerCase()}`, "aria-current": title === current && "page" }, title);
  return [
    h("h1", { class: "path", title: name }, h("a", { href: "#accounts" }, "Accounts"), ` / ${name}`),
    summary,
    h("nav", { class: "sections", "aria-label": "Account" }, Object.keys(sections).map(link)),
    sections[current](),
  ];
}
