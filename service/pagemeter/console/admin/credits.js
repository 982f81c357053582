// Grants and adjustments. Each is sent with a reference, so that a repeat is applied once.

import { api, send } from "../api.js";
import { h } from "../dom.js";
import { credits, midnight, millis, moment, parseAmount, signed } from "../format.js";
import { OWN_REFERENCE } from "../ledger.js";
import { amountField, button, card, choice, dialog, field, form, formDialog, notice, row, submit } from "../widgets.js";

const KINDS = { paid: "Paid grant", promotional: "Promotional grant", adjustment: "Adjustment, up or down" };

export const noteField = () => field("Note, which the customer sees", { name: "reason", maxlength: 200 });
const referenceField = () => field("Reference, which the customer sees", { name: "reference", placeholder: "A payment's id", maxlength: 200 });

export function creditsCard(path, onchange) {
  async function add({ amount: typed = "", type, last_day: lastDay, ...notes }, element) {
    const amount = parseAmount(typed);
    if (amount.startsWith("-") && type !== "adjustment") throw new Error(`To take credits away, choose “${KINDS.adjustment}”.`);
    const entry = { amount, ...(type === "adjustment" ? { kind: type } : { category: type }), ...(lastDay && { expires_at: midnight(lastDay, 1) }), ...notes };
    const outcome = await credit(path, entry);
    element.reset();
    onchange();
    return outcome;
  }
  return card("Add credits", form(add,
    row(field("Amount", { name: "amount", required: true, placeholder: "1,000" }), choice("Type of entry", "type", KINDS), field("Last day, if they expire", { name: "last_day", type: "date" })),
    row(referenceField(), noteField(), submit("Add credits"))));
}

/** A paid grant, since the server takes a debt from those. */
export const recordPayment = (path, owed, ondone) =>
  formDialog("Record a payment", "Record payment", async ({ amount = "", ...notes }) => ondone(await credit(path, { amount: parseAmount(amount), ...notes })),
    h("p", {}, `For money that came outside Stripe, such as a wire. The first ${credits(owed)} credits pay the debt, and any more go to the balance.`),
    row(amountField("Credits paid for", "amount", { value: credits(owed), required: true })),
    row(referenceField(), noteField()));

/** Posts the entry, and gives a notice of what it did. */
async function credit(path, entry) {
  const before = await api("GET", path);
  const [posted, isNew] = await postOnce(path, entry);
  if (!isNew) return notice("info", `Already applied: ${signed(posted.amount)} credits on ${moment(posted.created_at)}. Nothing was added now.`);
  const after = await api("GET", path).catch(() => null);
  return notice("good", `Applied ${signed(posted.amount)} credits.`, after && [` The balance is ${credits(after.balance)}.`, debtNews(before, after, posted)]);
}

function debtNews(before, after, entry) {
  if (!millis(before.shortfall)) return null;
  if (millis(after.shortfall)) return ` It still owes ${credits(after.shortfall)}${entry.category === "promotional" ? ", which promotional credits do not pay" : ""}.`;
  return ` The debt of ${credits(before.shortfall)} is paid, and the account is ${after.suspended ? "still suspended, until you resume it" : "active"}.`;
}

/**
 * Gives the entry, and whether it is new. Its reference is kept, through a reload too, until an answer comes.
 * Only the operator knows whether the same amount after a lost answer is a repeat, so the operator is asked.
 */
async function postOnce(path, entry) {
  const slot = `unanswered ${path} ${credits(entry.amount)}`;
  const unanswered = sessionStorage.getItem(slot);
  if (unanswered && unanswered !== entry.reference) {
    const [earlier] = (await api("GET", `${path}/ledger`, { query: { reference: unanswered } })).entries;
    if (earlier) {
      const repeats = await isRepeat(earlier);
      sessionStorage.removeItem(slot);
      return repeats ? [earlier, false] : postOnce(path, entry);
    }
  }
  // The earlier request may still be on its way, so its made-up reference is used again.
  const madeUp = unanswered?.startsWith(OWN_REFERENCE) ? unanswered : OWN_REFERENCE + crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);
  const reference = (sessionStorage[slot] = entry.reference ?? madeUp);
  const answer = await send("POST", `${path}/credits`, { json: { ...entry, reference } }).catch((error) => {
    if (error.isPassing) error.message += " Press again: the credits will not be added twice.";
    else if (reference !== unanswered) sessionStorage.removeItem(slot);
    throw error;
  });
  if (answer.status === 200 && !entry.reference) return postOnce(path, entry); // It has just arrived.
  const posted = await answer.json();
  sessionStorage.removeItem(slot);
  return [posted, answer.status === 201];
}

const isRepeat = (earlier) =>
  new Promise((resolve, reject) => {
    const answer = (text, value) => button(text, () => (resolve(value), box.close()));
    const notes = [earlier.reason, !earlier.reference.startsWith(OWN_REFERENCE) && earlier.reference].filter(Boolean).map((text) => ` “${text}”`);
    const box = dialog("Is this the same payment?",
      h("p", {}, `The entry${notes.join(",")} of ${signed(earlier.amount)} credits was applied on ${moment(earlier.created_at)}, although its answer was lost.`),
      row(answer("The same: add nothing", true), answer("Another one: add it too", false)));
    box.addEventListener("close", () => reject(new Error("Nothing was added now.")));
  });
