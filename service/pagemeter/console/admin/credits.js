// Grants and adjustments. Each is sent with a reference, so that a repeat is applied once.

import { api, send } from "../api.js";
import { credits, midnight, moment, parseAmount, signed } from "../format.js";
import { OWN_REFERENCE } from "../ledger.js";
import { card, choice, field, form, notice, row, submit } from "../widgets.js";

const KINDS = { paid: "Paid grant", promotional: "Promotional grant", adjustment: "Adjustment, up or down" };

export function creditsCard(path, onchange) {
  async function add({ amount: typed = "", type, last_day: lastDay, ...notes }, element) {
    const amount = parseAmount(typed);
    if (amount.startsWith("-") && type !== "adjustment") throw new Error(`To take credits away, choose “${KINDS.adjustment}”.`);
    const entry = { amount, ...(type === "adjustment" ? { kind: type } : { category: type }), ...(lastDay && { expires_at: midnight(lastDay, 1) }), ...notes };
    const answer = await post(path, entry);
    const { amount: applied, created_at: when, balance_after: after } = await answer.json();
    // A shortfall may have taken some of the credits at once.
    const { balance } = await api("GET", path).catch(() => ({ balance: after }));
    element.reset();
    onchange();
    return answer.status === 201
      ? notice("good", `Applied ${signed(applied)} credits. The balance is ${credits(balance)}.`)
      : notice("info", `Already applied: ${signed(applied)} credits on ${moment(when)}. Nothing was added now.`);
  }
  return card("Add credits", form(add, row(
    field("Amount", { name: "amount", required: true, placeholder: "1,000" }),
    choice("Type of entry", "type", KINDS),
    field("Last day, if they expire", { name: "last_day", type: "date" }),
    field("Reference", { name: "reference", placeholder: "A payment's id", maxlength: 200 }),
    field("Note", { name: "reason", maxlength: 200 }),
    submit("Add credits"))));
}

/** A made-up reference is kept, through a reload too, until the server has said what became of it. */
async function post(path, entry) {
  const request = (reference) => send("POST", `${path}/credits`, { json: { ...entry, reference } });
  if (entry.reference) return request(entry.reference);
  const slot = `unanswered ${path} ${credits(entry.amount)}`;
  sessionStorage[slot] ??= OWN_REFERENCE + crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);
  try {
    const answer = await request(sessionStorage[slot]);
    sessionStorage.removeItem(slot);
    return answer;
  } catch (error) {
    if (error.status === 409) sessionStorage.removeItem(slot);
    if (error.isPassing) error.message += " Press again: the credits will not be added twice.";
    throw error;
  }
}
