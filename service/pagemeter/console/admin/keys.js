// Finds, makes, edits and revokes keys.

import { api, session } from "../api.js";
import { h } from "../dom.js";
import { credits, midnight, moment, parseAmount } from "../format.js";
import { filtered, pagedTable } from "../lists.js";
import { amountField, button, card, choice, clipped, copyButton, dialog, field, form, formDialog, hint, loader, row, submit, table, tag } from "../widgets.js";
import { accountLink } from "./links.js";
import { edits } from "./settings.js";

const PERIODS = { total: "in total", day: "a day", month: "a month" };
const ID_LENGTH = "pm_0123456789".length;

/** This is the key's only copy, so neither a second Enter nor Back may dismiss it. */
export function showKey(key) {
  const copy = copyButton("Copy key", () => key);
  dialog("New key", h("p", {}, "It is shown only this once."), h("code", { class: "secret" }, key), row(copy)).classList.add("pinned");
  copy.focus();
}

export function keysView() {
  // A whole key that is pasted is cut to its id before it can reach the URL.
  const oninput = ({ target }) => (target.value = target.value.trim().slice(0, ID_LENGTH));
  const list = filtered([
    field("Prefix", { name: "prefix", type: "search", placeholder: "pm_…, or paste a whole key", oninput }),
    choice("Kind", "admin", { "": "All", false: "Accounts' keys", true: "Admin keys" }),
  ], (query) => {
    const { Key, ...rest } = columns(() => list.reload());
    const Account = (key) => (key.account ? accountLink(key.account) : tag("Admin"));
    return pagedTable("admin/keys", query, "keys", { Key, Account, ...rest }, "No key fits this search.");
  });
  return [h("h1", {}, "Keys"), card("New admin key", newKeyForm("admin/keys", list.reload)), card(null, list)];
}

export function accountKeysCard(path) {
  const list = loader(async () => table(columns(() => list.reload()), (await api("GET", `${path}/keys`)).keys.reverse()));
  const budget = [amountField("Budget", "budget", { placeholder: "None" }), choice("Period", "budget_period", PERIODS)];
  return [card("New key", newKeyForm(`${path}/keys`, list.reload, budget)), card("Keys", list)];
}

function newKeyForm(path, onchange, moreFields) {
  async function create({ last_day: lastDay, budget, ...rest }, element) {
    const json = { ...rest, ...(budget && { budget: parseAmount(budget) }), ...(lastDay && { expires_at: midnight(lastDay, 1) }) };
    showKey((await api("POST", path, { json })).api_key);
    element.reset();
    onchange();
  }
  return form(create, row(nameField(), moreFields, field("Last day, if it expires", { name: "last_day", type: "date" }), submit("Create key")));
}

const nameField = (value) => field("Name", { name: "name", value, maxlength: 200, placeholder: "What it is for" });
const isOwn = (key) => session.key.startsWith(key.id);

const columns = (onchange) => ({
  Key: (key) => [key.name && clipped(key.name), h("code", { class: key.name && "quiet" }, key.id)],
  State: state,
  "Last used": (key) => (key.last_used_at ? moment(key.last_used_at) : "Never"),
  "#Spent": (key) => key.account && [credits(key.spent), key.budget !== null && ` of ${credits(key.budget)}`, ` ${PERIODS[key.budget_period]}`],
  "#Actions": (key) => !key.revoked_at && row(
    button("Edit", () => edit(key, onchange), { "aria-label": `Edit ${key.id}` }),
    button("Revoke", () => revoke(key, onchange), { "aria-label": `Revoke ${key.id}` })),
});

function state(key) {
  if (key.revoked_at) return [tag("Revoked", "plain"), hint(moment(key.revoked_at))];
  if (key.expires_at && new Date(key.expires_at) <= new Date()) return [tag("Expired", "plain"), hint(moment(key.expires_at))];
  return [tag(isOwn(key) ? "Signed in" : "Active", "grant"), key.expires_at && hint(`Until ${moment(key.expires_at)}`)];
}

function edit(key, onchange) {
  const fields = row(nameField(key.name), key.account && amountField(`Budget, ${PERIODS[key.budget_period]}`, "budget", { value: key.budget, placeholder: "None" }));
  formDialog(`Edit ${key.id}`, "Save key", () => api("PATCH", `admin/keys/${key.id}`, { json: edits(fields) }).then(onchange), fields);
}

const revoke = (key, onchange) =>
  formDialog("Revoke this key?", "Revoke key", () => api("DELETE", `admin/keys/${key.id}`).then(onchange),
    h("p", {}, "Whatever uses ", h("code", {}, key.id), " stops working at once.", isOwn(key) && " You are signed in with it, and will be signed out."));
