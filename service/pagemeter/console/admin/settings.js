// An account's terms and webhook.

import { api } from "../api.js";
import { fill, h } from "../dom.js";
import { moment, parseAmount } from "../format.js";
import { amountField, card, field, form, formDialog, hint, notice, row, submit } from "../widgets.js";

/** Only the fields that were edited, so that a change made elsewhere is kept. An emptied one is null. */
export function edits(element) {
  const parse = ({ inputMode, value }) => (inputMode === "decimal" ? parseAmount(value.trim()) : value.trim());
  const edited = [...element.querySelectorAll("input")].filter((input) => input.value.trim() !== input.defaultValue);
  return Object.fromEntries(edited.map((input) => [input.name, input.value.trim() ? parse(input) : null]));
}

/** Saves a form's edits, and then shows the server's values in it. */
async function save(path, element, json = edits(element)) {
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

export function webhookCard(path, account) {
  const status = h("div", { class: "stack" });
  const address = form(saveUrl, row(
    field("Webhook URL", { name: "webhook_url", type: "url", value: account.webhook_url, placeholder: "https://" }),
    submit("Save URL")));

  async function saveUrl() {
    const apply = async () => show(await save(path, address));
    if (edits(address).webhook_url === null) {
      return formDialog("Remove the webhook?", "Remove URL and secret", apply,
        h("p", {}, "Its secret is destroyed too, and events that are still waiting are dropped. A new URL gets a new secret, which the receiver must be given."));
    }
    await apply();
    return notice("good", "Saved.");
  }

  async function test() {
    const { delivered, cause } = await api("POST", `${path}/webhook-test`);
    return delivered ? notice("good", "The test event was delivered.") : notice("error", `The test event was not delivered: ${cause}.`);
  }

  function show({ webhook_url: url, webhook_secret: secret, webhook_disabled_at: disabledAt }) {
    const enable = async () => show(await save(path, address, { webhook_url: (await api("GET", path)).webhook_url }));
    if (!url) return void fill(status, hint("No events are sent until a URL is set."));
    fill(status,
      disabledAt && form(enable, notice("error", `The URL answered 410 on ${moment(disabledAt)}, so its events are dropped.`), row(h("button", {}, "Send events again"))),
      h("details", {}, h("summary", { class: "quiet small" }, "Webhook secret"), h("code", {}, secret)),
      form(test, row(h("button", {}, "Send a test event"))));
  }

  show(account);
  return card("Webhook", address, status);
}
