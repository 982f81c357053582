// What an account's and the operator's screens of keys share.

import { api, session } from "./api.js";
import { h } from "./dom.js";
import { edits } from "./edits.js";
import { credits, midnight, moment, parseAmount } from "./format.js";
import { amountField, button, choice, clipped, copyButton, dialog, field, formDialog, hint, row, tag } from "./widgets.js";

export const PERIODS = { total: "in total", day: "a day", month: "a month" };
const ROLES = { member: "Member", owner: "Owner", restricted: "Restricted" };

export const isOwn = (key) => session.key.startsWith(key.id);
export const isExpired = (key) => key.expires_at && new Date(key.expires_at) <= new Date();
export const isLimited = (key) => key.operator_budget !== null || key.operator_expires_at !== null || key.limited_by.length > 0;
export const sharedLimits = (key) => key.limited_by.length > 0 && hint(`Shares the operator's limits on ${key.limited_by.join(" and ")}`);

/** This is the key's only copy, so neither a second Enter nor Back may dismiss it. */
export function showSecret(title, key, note) {
  const copy = copyButton("Copy key", () => key);
  dialog(title, h("p", {}, "It is shown only this once."), h("code", { class: "secret" }, key), row(copy), note).classList.add("pinned");
  copy.focus();
}

export const rolesHint = () => hint("An owner manages the account's keys. A member does everything else. A restricted key sees only its own documents and charges.");
export const nameField = (value) => field("Name", { name: "name", value, maxlength: 200, placeholder: "What it is for" });

export function expiryField(expiresAt) {
  const last = new Date(new Date(expiresAt) - 1);
  const value = expiresAt && new Date(last - last.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
  return field("Last day, if it expires", { name: "last_day", type: "date", value });
}

export const settingsFields = (key) => [
  nameField(key.name),
  preset(choice("Role", "role", ROLES), key.role),
  amountField("Budget", "budget", { value: key.budget ?? key.operator_budget, placeholder: "None" }),
  preset(choice("Period", "budget_period", PERIODS), key.budget_period),
  expiryField(!isExpired(key) && key.expires_at),
];

/** The values of `settingsFields`, as the API takes them. */
export const toSettings = ({ last_day: lastDay, budget, ...rest }) =>
  ({ ...rest, ...(budget && { budget: parseAmount(budget) }), ...(lastDay && { expires_at: midnight(lastDay, 1) }) });

function preset(label, value) {
  for (const option of label.querySelectorAll("option")) option.defaultSelected = option.value === value;
  return label;
}

export const KEY_COLUMNS = {
  Key: (key) => [
    key.name && clipped(key.name),
    h("code", { class: key.name && "quiet" }, key.id),
    key.role && hint(ROLES[key.role], key.created_by && `, made by ${key.created_by}`),
    sharedLimits(key),
  ],
  State: state,
  "Last used": (key) => (key.last_used_at ? moment(key.last_used_at) : "Never"),
};

export const spending = (key) => [credits(key.spent), key.budget !== null && ` of ${credits(key.budget)}`, ` ${PERIODS[key.budget_period]}`];
export const budgetLeft = (key) => key.budget_left !== null && !key.revoked_at && hint(`${credits(key.budget_left)} left`);
export const keyButton = (text, key, act) => button(text, act, { "aria-label": `${text} ${key.id}` });

function state(key) {
  if (key.revoked_at) return [tag("Revoked", "plain"), hint(moment(key.revoked_at))];
  if (isExpired(key)) return [tag("Expired", "plain"), hint(moment(key.expires_at))];
  return [tag(isOwn(key) ? "Signed in" : "Active", "grant"), key.expires_at && hint(`Until ${moment(key.expires_at)}`)];
}

/** The API's last sentence about the last owner key names a query parameter. */
const withoutForce = (error) => Promise.reject(new Error(error.message.replace(/ To go ahead .*`force=true`\.$/, "")));

/** The key is read again, since someone else may have changed it after the list was loaded. */
export async function editKey(path, listed, onchange) {
  const key = await api("GET", `${path}/${listed.id}`).catch(() => listed);
  const fields = row(nameField(key.name), key.account && [
    preset(choice("Role", "role", ROLES), key.role),
    amountField(`Budget, ${PERIODS[key.budget_period]}`, "budget", { value: key.budget, placeholder: "None" }),
    expiryField(key.expires_at),
  ]);
  async function save({ role }) {
    const { last_day: lastDay, ...json } = edits(fields);
    if (role && role !== key.role) json.role = role;
    if (lastDay !== undefined) json.expires_at = lastDay && midnight(lastDay, 1);
    await api("PATCH", `${path}/${key.id}`, { json }).catch(withoutForce);
    onchange();
  }
  formDialog(`Edit ${key.id}`, "Save key", save, fields, key.account && rolesHint(),
    key.operator_budget && hint(`The operator's budget of ${credits(key.operator_budget)} covers this key and those made with it, together.`));
}

/** The values of `fields` become the request's query. */
export const revokeKey = (path, key, onchange, ...fields) =>
  formDialog("Revoke this key?", "Revoke key", (query) => api("DELETE", `${path}/${key.id}`, { query }).then(() => void onchange(), withoutForce),
    h("p", {}, "Whatever uses ", h("code", {}, key.id), " stops working at once.", isOwn(key) && " You are signed in with it, and will be signed out."),
    fields);
