// One account: its summary, and a section at a time.

import { api } from "../api.js";
import { fill, h } from "../dom.js";
import { ledger } from "../ledger.js";
import { expiringCard, statementCard } from "../statement.js";
import { loader, notice } from "../widgets.js";
import { creditsCard } from "./credits.js";
import { accountKeysCard } from "./keys.js";
import { accountAddress, accountPath, isErased } from "./links.js";
import { accountReceiptsCard, showReceipt } from "./receipts.js";
import { erasureCard, termsCard } from "./settings.js";
import { summaryCard } from "./summary.js";
import { topupsCard } from "./topups.js";
import { failuresCard, webhookCard } from "./webhooks.js";

export function accountView(name) {
  const page = loader(async () => (isErased(name) ? erasedAccount(name) : liveAccount(await api("GET", accountPath(name)), onerase)));
  const onerase = () => fill(page, notice("good", `${name} is erased. Its amounts stay in `, h("a", { href: "#month?search=erased:" }, "Month"), ", under a number."));
  return [h("h1", { class: "path", title: name }, h("a", { href: "#accounts" }, "Accounts"), ` / ${name}`), page];
}

function liveAccount(account, onerase) {
  const [name, path] = [account.name, accountPath(account.name)];
  const reload = () => parts.forEach((part) => part.reload?.());
  const parts = [summaryCard(name, reload), ...sections(name, {
    Credits: () => [
      creditsCard(path, reload),
      loader(async () => expiringCard((await api("GET", `${path}/expiring`)).expiring)),
      ledger(`${path}/ledger`, (id) => showReceipt(id, reload), `${path}/keys`),
    ],
    Keys: () => accountKeysCard(name),
    "Top-ups": () => topupsCard({ account: name }, reload),
    Receipts: () => accountReceiptsCard(path, `${path}/keys`, reload),
    Statement: () => statementCard(`${path}/statement`, accountAddress(name, "/credits")),
    Settings: () => [termsCard(path, account, reload), webhookCard(path, account, reload), failuresCard({ account: name }), erasureCard(name, onerase)],
  })];
  return parts;
}

const erasedAccount = (name) => [
  notice("info", "This account was erased. Only its amounts are kept."),
  sections(name, {
    Statement: () => statementCard(`${accountPath(name)}/statement`, accountAddress(name, "/receipts")),
    Receipts: () => accountReceiptsCard(accountPath(name)),
  }),
];

/** Links to the sections, and the one that the address names. */
function sections(name, byTitle) {
  const [titles, slug] = [Object.keys(byTitle), (title) => title.toLowerCase().replace("-", "")];
  const current = titles.find((title) => slug(title) === location.hash.split("?")[0].split("/")[2]) ?? titles[0];
  const link = (title) => h("a", { href: accountAddress(name, `/${slug(title)}`), "aria-current": title === current && "page" }, title);
  return [h("nav", { class: "sections", "aria-label": "Account" }, titles.map(link)), byTitle[current]()].flat();
}
