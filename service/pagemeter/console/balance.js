// The signed-in account and its balance. There is one copy, so a screen never shows two balances.

import { api } from "./api.js";
import { fill, h } from "./dom.js";

/** The latest answer of `GET /balance`, or null for an admin key. */
export let account = null;
let [asked, shown] = [0, 0];

export function setAccount(latest) {
  // A restricted key has other screens, so a change to or from that role starts the console again.
  if (account && (account.balance === null) !== (latest.balance === null)) return location.reload();
  if (JSON.stringify(latest) !== JSON.stringify(account)) account = latest;
  for (const element of document.querySelectorAll(".live")) if (element.account !== account) element.update();
}

/** It never fails: during an outage the last balance stays, and the next call corrects it. */
export async function refreshBalance() {
  if (!account) return;
  const mine = ++asked;
  const latest = await api("GET", "balance").catch(() => null);
  if (!latest || mine < shown) return;
  shown = mine;
  setAccount(latest);
}

/** An element that shows `render(account)`, and again whenever the account changes. */
export function withBalance(render) {
  const element = h("div", { class: "live" });
  element.update = () => Object.assign(fill(element, render(account)), { account });
  return element.update();
}
