// Finds, makes, edits and revokes keys.

import { api } from "../api.js";
import { h } from "../dom.js";
import { KEY_COLUMNS, editKey, expiryField, isExpired, keyButton, nameField, revokeKey, rolesHint, settingsFields, showSecret, spending, toSettings } from "../key_parts.js";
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
    return longTable("keys", keys.reverse().filter((key) => !state || isWorking(key)), columns(() => list.reload()), "None of its keys works.");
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

function columns(onchange) {
  const ledger = (key) => accountAddress(key.account, `/credits?key=${key.id}`);
  return {
    ...KEY_COLUMNS,
    "#Spent": (key) => key.account && h("a", { href: ledger(key) }, spending(key)),
    "#Actions": (key) => row(key.revoked_at
      ? key.account && keyButton("Replace", key, () => replace(key, onchange))
      : [keyButton("Edit", key, () => editKey("admin/keys", key, onchange)), keyButton("Revoke", key, () => revokeKey("admin/keys", key, onchange))]),
  };
}

const replace = (key, onchange) =>
  formDialog(`Replace a key of ${key.account}`, "Create replacement", (given) => create(key.account, given, onchange),
    row(settingsFields(key)), hint("The new key starts with nothing spent."));
