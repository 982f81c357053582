// Finds, makes, edits and revokes keys.

import { api, session } from "../api.js";
import { h } from "../dom.js";
import { credits, midnight, moment, parseAmount } from "../format.js";
import { filtered, longTable, pagedTable, searchField } from "../lists.js";
import { amountField, button, card, choice, clipped, copyButton, dialog, field, form, formDialog, hint, notice, row, submit, tag } from "../widgets.js";
import { accountAddress, accountLink, accountPath } from "./links.js";
import { edits } from "./settings.js";

const PERIODS = { total: "in total", day: "a day", month: "a month" };
const ROLES = { member: "Member", owner: "Owner", restricted: "Restricted" };

/** This is the key's only copy, so neither a second Enter nor Back may dismiss it. */
export function showKey(key, account) {
  const copy = copyButton("Copy key", () => key);
  dialog(account ? `New key for ${account}` : "New admin key", h("p", {}, "It is shown only this once."), h("code", { class: "secret" }, key), row(copy)).classList.add("pinned");
  copy.focus();
}

export function keysView() {
  const list = filtered([
    searchField("A name, an account or a key"),
    choice("Kind", "admin", { "": "All", false: "Accounts' keys", true: "Admin keys" }),
  ], (query) => {
    const { Key, ...rest } = columns(() => list.reload());
    const Account = (key) => (key.account ? accountLink(key.account, "/keys") : tag("Admin"));
    return pagedTable("admin/keys", query, "keys", { Key, Account, ...rest }, "No key fits this search.");
  });
  const newAdminKey = () =>
    formDialog("New admin key", "Create admin key", (given) => create(null, given, list.reload),
      notice("warning", "An admin key controls every account and all credits. Never give one to a customer."),
      row(nameField(), expiryField()));
  return [
    h("div", { class: "bar" }, h("h1", {}, "Keys"), button("New admin key", newAdminKey)),
    card("New key for an account", newKeyForm(null, list.reload)),
    card(null, list),
  ];
}

export function accountKeysCard(account) {
  const list = filtered(choice("Show", "state", { "": "All keys", working: "Those that work" }), async ({ state }) => {
    const { keys } = await api("GET", `${accountPath(account)}/keys`);
    return longTable("keys", keys.reverse().filter((key) => !state || isWorking(key)), columns(() => list.reload()), "None of its keys works.");
  });
  return [card("New key", newKeyForm(account, list.reload)), card("Keys", list)];
}

async function create(account, { last_day: lastDay, budget, ...rest }, onchange) {
  const json = { ...rest, ...(budget && { budget: parseAmount(budget) }), ...(lastDay && { expires_at: midnight(lastDay, 1) }) };
  const made = await api("POST", account ? `${accountPath(account)}/keys` : "admin/keys", { json });
  showKey(made.api_key, made.account);
  onchange();
}

/** It asks for the account if none is given. */
function newKeyForm(known, onchange) {
  async function send({ account = known, ...given }, element) {
    if (!account) throw new Error("Name the account that the key is for.");
    await create(account, given, onchange);
    element.reset();
  }
  return form(send, row(!known && field("Account", { name: "account", required: true, maxlength: 100 }), settingsFields({}), submit("Create key")), rolesHint());
}

const rolesHint = () => hint("An owner manages the account's keys. A member does everything else. A restricted key sees only its own documents and charges.");
const nameField = (value) => field("Name", { name: "name", value, maxlength: 200, placeholder: "What it is for" });
const settingsFields = (key) => [
  nameField(key.name),
  preset(choice("Role", "role", ROLES), key.role),
  amountField("Budget", "budget", { value: key.budget ?? key.operator_budget, placeholder: "None" }),
  preset(choice("Period", "budget_period", PERIODS), key.budget_period),
  expiryField(!isExpired(key) && key.expires_at),
];

function expiryField(expiresAt) {
  const last = new Date(new Date(expiresAt) - 1);
  const value = expiresAt && new Date(last - last.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
  return field("Last day, if it expires", { name: "last_day", type: "date", value });
}

function preset(label, value) {
  for (const option of label.querySelectorAll("option")) option.defaultSelected = option.value === value;
  return label;
}

const isOwn = (key) => session.key.startsWith(key.id);
const isExpired = (key) => key.expires_at && new Date(key.expires_at) <= new Date();
const isWorking = (key) => !key.revoked_at && !isExpired(key);

function columns(onchange) {
  const action = (text, act, key) => button(text, () => act(key, onchange), { "aria-label": `${text} ${key.id}` });
  const ledger = (key) => accountAddress(key.account, `/credits?key=${key.id}`);
  return {
    Key: (key) => [key.name && clipped(key.name), h("code", { class: key.name && "quiet" }, key.id), key.role && hint(ROLES[key.role])],
    State: state,
    "Last used": (key) => (key.last_used_at ? moment(key.last_used_at) : "Never"),
    "#Spent": (key) => key.account && h("a", { href: ledger(key) }, credits(key.spent), key.budget !== null && ` of ${credits(key.budget)}`, ` ${PERIODS[key.budget_period]}`),
    "#Actions": (key) => row(key.revoked_at ? key.account && action("Replace", replace, key) : [action("Edit", edit, key), action("Revoke", revoke, key)]),
  };
}

function state(key) {
  if (key.revoked_at) return [tag("Revoked", "plain"), hint(moment(key.revoked_at))];
  if (isExpired(key)) return [tag("Expired", "plain"), hint(moment(key.expires_at))];
  return [tag(isOwn(key) ? "Signed in" : "Active", "grant"), key.expires_at && hint(`Until ${moment(key.expires_at)}`)];
}

/** The key is read again, since its owner may have changed it after the list was loaded. */
async function edit(listed, onchange) {
  const key = await api("GET", `admin/keys/${listed.id}`).catch(() => listed);
  const fields = row(nameField(key.name), key.account && [
    preset(choice("Role", "role", ROLES), key.role),
    amountField(`Budget, ${PERIODS[key.budget_period]}`, "budget", { value: key.budget, placeholder: "None" }),
    expiryField(key.expires_at),
  ]);
  async function save({ role }) {
    const { last_day: lastDay, ...json } = edits(fields);
    if (role && role !== key.role) json.role = role;
    if (lastDay !== undefined) json.expires_at = lastDay && midnight(lastDay, 1);
    await api("PATCH", `admin/keys/${key.id}`, { json });
    onchange();
  }
  formDialog(`Edit ${key.id}`, "Save key", save, fields, key.account && rolesHint(),
    key.operator_budget && hint(`The operator's budget of ${credits(key.operator_budget)} covers this key and those made with it, together.`));
}

const replace = (key, onchange) =>
  formDialog(`Replace a key of ${key.account}`, "Create replacement", (given) => create(key.account, given, onchange),
    row(settingsFields(key)), hint("The new key starts with nothing spent."));

const revoke = (key, onchange) =>
  formDialog("Revoke this key?", "Revoke key", () => api("DELETE", `admin/keys/${key.id}`).then(() => void onchange()),
    h("p", {}, "Whatever uses ", h("code", {}, key.id), " stops working at once.", isOwn(key) && " You are signed in with it, and will be signed out."));
