// Finds, makes, edits and revokes keys.

import { api } from "../api.js";
import { h } from "../dom.js";
import { edits } from "../edits.js";
import { KEY_COLUMNS, budgetLeft, editKey, expiryField, isExpired, isLimited, keyButton, nameField, revokeKey, rolesHint, settingsFields, showSecret, spending, toSettings } from "../key_parts.js";
import { filtered, longTable, pagedTable, searchField } from "../lists.js";
import { button, card, choice, field, form, formDialog, hint, notice, row, submit, tag } from "../widgets.js";
import { accountAddress, accountLink, accountPath } from "./links.js";

export const showKey = (key, account) => showSecret(account ? `New key for ${account}` : "New admin key", key);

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
    const shown = keys.reverse().filter((key) => !state || isWorking(key));
    return [unlimitedOwners(keys), await longTable("keys", shown, columns(() => list.reload()), "None of its keys works.")];
  });
  return [card("New key", newKeyForm(account, list.reload)), card("Keys", list)];
}

async function create(account, given, onchange) {
  const made = await api("POST", account ? `${accountPath(account)}/keys` : "admin/keys", { json: toSettings(given) });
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

const isWorking = (key) => !key.revoked_at && !isExpired(key);

function unlimitedOwners(keys) {
  const owners = keys.filter((key) => key.role === "owner" && isWorking(key) && !isLimited(key)).map((key) => key.id);
  return owners.length > 0 && keys.some((key) => isWorking(key) && isLimited(key)) &&
    notice("warning", `The account is not capped: no limit binds the owner ${owners.join(" or ")}, which can spend and make keys.`);
}

/** A revoked key's limits go on binding other keys: those that it made, and those that take its name. */
const canEdit = (key) => !key.revoked_at || (key.account && (key.role === "owner" || key.operator_budget !== null || key.operator_expires_at));

function columns(onchange) {
  const ledger = (key) => accountAddress(key.account, `/credits?key=${key.id}`);
  return {
    ...KEY_COLUMNS,
    "#Spent": (key) => key.account && [h("a", { href: ledger(key) }, spending(key)), budgetLeft(key)],
    "#Actions": (key) => row(
      canEdit(key) && keyButton("Edit", key, () => editKey("admin/keys", key, onchange)),
      key.revoked_at
        ? key.account && keyButton("Replace", key, () => replace(key, onchange))
        : keyButton("Revoke", key, () => revokeKey("admin/keys", key, onchange))),
  };
}

function replace(key, onchange) {
  const fields = row(settingsFields(key));
  // The field holds only a day, so an expiry that was not edited is sent as it was.
  const send = ({ last_day: lastDay, ...given }) =>
    create(key.account, { ...given, ...(lastDay && (edits(fields).last_day ? { last_day: lastDay } : { expires_at: key.expires_at })) }, onchange);
  formDialog(`Replace a key of ${key.account}`, "Create replacement", send, fields, hint("The new key's own budget starts with nothing spent."),
    key.limited_by.length > 0 && h("label", { class: "check" },
      h("input", { type: "checkbox", name: "replaces", value: key.id, checked: true }), `Go on sharing the limits on ${key.limited_by.join(" and ")}`));
}
