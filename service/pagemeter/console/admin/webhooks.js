// An account's webhook, and the events that do not arrive.

import { api } from "../api.js";
import { fill, h } from "../dom.js";
import { edits } from "../edits.js";
import { moment } from "../format.js";
import { pagedTable } from "../lists.js";
import { button, card, choice, copyButton, dialog, field, form, formDialog, hint, loader, notice, row, submit, titleBar } from "../widgets.js";
import { accountLink } from "./links.js";
import { save } from "./settings.js";

// The first is the default. An object would list whole numbers in their own order.
const OVERLAP_HOURS = { "24.0": "For a day", "168.0": "For a week", "720.0": "For 30 days", "0.0": "Not at all, since it has leaked" };

const FAILURE_COLUMNS = {
  Event: (each) => [h("code", {}, each.type), hint(moment(each.timestamp))],
  "Last failure": (each) => each.cause[0].toUpperCase() + each.cause.slice(1),
  "Next try": (each) => moment(each.next_attempt_at),
  "#Tries": (each) => each.attempts,
};

export function webhooksView() {
  const columns = { Account: (each) => accountLink(each.name, "/settings"), "Dropping events since": (each) => moment(each.webhook_disabled_at) };
  const stopped = loader(async () => {
    const list = await pagedTable("admin/accounts", { webhook_disabled: true }, "accounts", columns);
    return list && [notice("error", "These accounts' URLs answered 410, so their events are dropped. Start them again in each account's settings."), list];
  });
  return [h("h1", {}, "Webhooks"), failuresCard({}, stopped)];
}

export function failuresCard(query, stopped) {
  const columns = query.account ? FAILURE_COLUMNS : { Account: (each) => accountLink(each.account, "/settings"), ...FAILURE_COLUMNS };
  const list = loader(() => pagedTable("admin/webhook-failures", query, "failures", columns, "No event is waiting to be tried again."));
  return card(null,
    titleBar("Failed deliveries", button("Refresh", () => [stopped, list].forEach((part) => part?.reload()))),
    stopped,
    hint("After any failure but a 410, an event is tried again for three days. It is listed until it is delivered or given up."),
    list);
}

export function webhookCard(path, account, onchange) {
  const status = h("div", { class: "stack" });
  const address = form(saveUrl, row(
    field("Webhook URL", { name: "webhook_url", type: "url", value: account.webhook_url, placeholder: "https://" }),
    submit("Save URL")));
  // What was said of the URL before an edit is not true of the edited one.
  address.addEventListener("input", () => whole.querySelectorAll(".outcome").forEach((outcome) => fill(outcome)));

  async function apply(json) {
    show(await save(path, address, json));
    onchange();
  }

  async function saveUrl() {
    if (edits(address).webhook_url === null) {
      return formDialog("Remove the webhook?", "Remove URL and secret", () => apply(),
        h("p", {}, "Its secret is destroyed too, and events that are still waiting are dropped. A new URL gets a new secret, which the receiver must be given."));
    }
    await apply();
    return notice("good", "Saved.");
  }

  function requireSaved() {
    if ("webhook_url" in edits(address)) throw new Error("The URL above is not saved, so nothing was sent. Press “Save URL” first.");
  }

  async function test() {
    requireSaved();
    const { url, delivered, cause } = await api("POST", `${path}/webhook-test`);
    if (!delivered) return notice("error", `The test event was not delivered to ${url}: ${cause}.`);
    const { webhook_disabled_at: isStopped } = await api("GET", path);
    return notice(isStopped ? "warning" : "good", `The test event was delivered to ${url}.`, isStopped && " Other events are still dropped, since an earlier one got a 410.");
  }

  async function enable() {
    requireSaved();
    await apply({ webhook_url: (await api("GET", path)).webhook_url });
  }

  async function rotate(query) {
    const rotated = await api("POST", `${path}/webhook-secret`, { query });
    show(rotated);
    dialog("New webhook secret", h("p", {}, "Give it to the receiver."), h("code", { class: "secret" }, rotated.webhook_secret), row(copyButton("Copy secret", () => rotated.webhook_secret)));
  }

  const confirmRotation = () =>
    formDialog("Rotate the secret?", "Make a new secret", rotate,
      h("p", {}, "Events are signed with both secrets for a time, so that the receiver rejects none before it has the new one."),
      row(choice("The old secret signs too", "overlap_hours", OVERLAP_HOURS)));

  function show({ webhook_url: url, webhook_secret: secret, webhook_disabled_at: disabledAt }) {
    if (!url) return void fill(status, hint("No events are sent until a URL is set."));
    fill(status,
      disabledAt && form(enable, notice("error", `The URL answered 410 on ${moment(disabledAt)}, so its events are dropped.`), row(h("button", {}, "Send events again"))),
      h("details", {}, h("summary", { class: "quiet small" }, "Webhook secret"), h("code", {}, secret)),
      form(test, row(h("button", {}, "Send a test event"), button("Rotate secret", confirmRotation))));
  }

  show(account);
  const whole = card("Webhook", address, status);
  return whole;
}
