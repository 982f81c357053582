// Signs in, and shows the view that the address names.

import { adminTabs, adminViews } from "./admin/index.js";
import { api, session } from "./api.js";
import { refreshBalance, setAccount, withBalance } from "./balance.js";
import { billingView } from "./billing.js";
import { documentsView } from "./documents.js";
import { fill, h } from "./dom.js";
import { credits } from "./format.js";
import { keysView } from "./keys.js";
import { isSending } from "./outbox.js";
import { readView } from "./read.js";
import { resultView } from "./result.js";
import { startRouter } from "./router.js";
import { standing } from "./standing.js";
import { usageView } from "./usage.js";
import { button, card, field, form, loader, notice, submit } from "./widgets.js";

const [main, nav, corner] = ["main", "nav", ".session"].map((selector) => document.querySelector(selector));

/** The key's account, or null for an admin key. */
const accountOf = (key) =>
  api("GET", "balance", { key }).catch((error) => {
    if (error.status !== 403) throw error;
    return null;
  });

function signInView() {
  async function signIn({ key }) {
    const wrong = new Error("That key is not valid, or it has been revoked.");
    if (!/^[!-~]+$/.test(key)) throw wrong;
    const account = await accountOf(key).catch((error) => Promise.reject(error.status === 401 && !error.isKeyExpired ? wrong : error));
    session.begin(key);
    enter(account);
  }
  const reason = session.takeReason();
  return h("div", { class: "gate" }, card(null,
    h("h1", {}, "Sign in"),
    reason && notice("error", reason),
    h("p", { class: "quiet" }, "You pay the quoted price for each page that is read, and nothing for any other."),
    form(signIn, field("API key", { name: "key", type: "password", required: true, autofocus: true, placeholder: "pm_…" }), submit("Sign in")),
    h("p", { class: "quiet small" }, "The key is kept in this tab only. Writing a program? See the ", h("a", { href: "docs" }, "API reference"), ".")));
}

function signOut() {
  if (!isSending() || confirm("Some files are still being sent. Sign out without them?")) session.end();
}

function enter(account) {
  setAccount(account);
  const seesMoney = account?.role !== "restricted";
  const views = account
    ? { read: readView, documents: documentsView, usage: usageView, ...(seesMoney && { billing: billingView }), keys: keysView, result: resultView }
    : adminViews;
  const tabs = account ? { read: "Read", documents: "Documents", usage: "Usage", ...(seesMoney && { billing: "Billing" }), keys: "Keys" } : adminTabs;

  const amount = (now) => (now.balance === null ? now.budget_left && `${credits(now.budget_left)} credits left` : `${credits(now.balance)} credits`);
  const balance = (now) => [h("span", { class: "quiet" }, now.account), h("strong", {}, amount(now))];
  fill(corner, h("div", { class: "who" }, account ? withBalance(balance) : "Admin"), button("Sign out", signOut));
  // A program may have spent or added credits while this tab was in the background.
  addEventListener("focus", refreshBalance);

  startRouter((name, argument) => {
    const view = Object.hasOwn(views, name) ? name : Object.keys(tabs)[0];
    const tab = ([to, text]) => h("a", { href: `#${to}`, "aria-current": to === view && "page" }, text);
    fill(nav, Object.entries(tabs).map(tab), h("a", { href: "docs" }, "API"));
    fill(main, account && withBalance(standing), views[view](argument)).focus({ preventScroll: true });
    refreshBalance();
  });
}

if (session.key) {
  // `enter` replaces the loader.
  fill(main, loader(async () => enter(await accountOf(session.key))));
} else {
  fill(main, signInView()).querySelector("[autofocus]").focus();
}
