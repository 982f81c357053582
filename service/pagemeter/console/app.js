// Signs in, and shows the view that the address names.

import { accountView, accountsView, refundsView } from "./admin.js";
import { api, session } from "./api.js";
import { fill, h } from "./dom.js";
import { credits } from "./format.js";
import { readView } from "./read.js";
import { resultView } from "./result.js";
import { usageView } from "./usage.js";
import { button, card, field, form, loader, submit } from "./widgets.js";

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
    const account = await accountOf(key).catch((error) => Promise.reject(error.status === 401 ? wrong : error));
    session.begin(key);
    enter(account);
  }
  return h("div", { class: "gate" }, card(null,
    h("h1", {}, "Sign in"),
    h("p", { class: "quiet" }, "You pay the quoted price for each page that is read, and nothing for any other."),
    form(signIn, field("API key", { name: "key", type: "password", required: true, autofocus: true, placeholder: "pm_…" }), submit("Sign in")),
    h("p", { class: "quiet small" }, "The key is kept in this tab only. Writing a program? See the ", h("a", { href: "docs" }, "API reference"), ".")));
}

function enter(account) {
  // Made once, so that the chosen document is kept while another view is open.
  const reading = account && readView(account.max_document_bytes);
  const views = account
    ? { read: () => reading, usage: usageView, result: resultView }
    : { accounts: (name) => (name ? accountView(name) : accountsView()), refunds: refundsView };
  const tabs = account ? { read: "Read", usage: "Usage" } : { accounts: "Accounts", refunds: "Refunds" };

  function route() {
    const [name, argument] = location.hash.slice(1).split("/");
    const view = Object.hasOwn(views, name) ? name : Object.keys(tabs)[0];
    const tab = ([to, text]) => h("a", { href: `#${to}`, "aria-current": to === view && "page" }, text);
    fill(nav, Object.entries(tabs).map(tab), h("a", { href: "docs" }, "API"));
    fill(main, views[view](argument && decodeURIComponent(argument))).focus({ preventScroll: true });
  }

  const who = h("span", { class: "who" });
  const show = (now) => fill(who, now ? [h("span", { class: "quiet" }, now.account), h("strong", {}, `${credits(now.balance)} credits`)] : "Admin");
  show(account);
  fill(corner, who, button("Sign out", session.end));
  addEventListener("money", () => accountOf(session.key).then(show, () => {}));
  addEventListener("hashchange", route);
  route();
}

fill(main, session.key ? loader(async () => enter(await accountOf(session.key))) : signInView());
main.querySelector("[autofocus]")?.focus();
