// An account's terms, and its erasure.

import { api, send } from "../api.js";
import { h } from "../dom.js";
import { edits } from "../edits.js";
import { credits, millis } from "../format.js";
import { amountField, card, field, form, formDialog, notice, row, submit } from "../widgets.js";
import { accountPath } from "./links.js";

/** Saves a form's edits, and then shows the server's values in it. */
export async function save(path, element, json = edits(element)) {
  const account = await api("PATCH", path, { json });
  for (const input of element.querySelectorAll("input")) input.defaultValue = account[input.name] ?? "";
  element.reset();
  return account;
}

export function termsCard(path, account, onchange) {
  async function saveTerms(_, element) {
    await save(path, element);
    onchange();
    return notice("good", "Saved.");
  }
  return card("Terms", form(saveTerms, row(
    amountField("Price of a page", "price_per_page", { value: account.price_per_page, placeholder: "Default" }),
    amountField("Added for a model", "model_price_per_page", { value: account.model_price_per_page, placeholder: "Default" }),
    amountField("Added for extraction", "extraction_price_per_page", { value: account.extraction_price_per_page, placeholder: "Default" }),
    amountField("Monthly credits", "monthly_credits", { value: account.monthly_credits, required: true }),
    amountField("Low balance", "low_balance", { value: account.low_balance, required: true }),
    field("Requests at once", { name: "concurrency", type: "number", min: 1, max: 10_000, required: true, value: account.concurrency }),
    submit("Save terms"))));
}

export function erasureCard(name, onerase) {
  async function erase({ confirmation }) {
    if (confirmation !== name) throw new Error("That is not the account's name, so nothing was erased.");
    await send("DELETE", accountPath(name));
    onerase();
  }
  async function confirm() {
    const { balance, shortfall } = await api("GET", accountPath(name));
    formDialog("Erase this account?", "Erase it for good", erase,
      notice("error", "This cannot be undone.",
        millis(balance) > 0n && ` Its ${credits(balance)} credits can never be spent, and no money is refunded.`,
        millis(shortfall) > 0n && ` It owes ${credits(shortfall)} credits, for which no payment can be recorded afterwards.`),
      field(`Type ${name} to confirm`, { name: "confirmation", required: true }));
  }
  return card("Erasure",
    h("p", {}, "This refunds its open charges, and deletes its name, keys, files, results, tags and notes. Its amounts stay in the books."),
    form(confirm, row(h("button", {}, "Erase account"))));
}
