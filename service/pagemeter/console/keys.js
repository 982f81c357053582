// An owner manages the account's keys. Any other key sees itself, and may revoke itself.

import { api, session } from "./api.js";
import { account, refreshBalance } from "./balance.js";
import { h } from "./dom.js";
import { credits, moment } from "./format.js";
import { KEY_COLUMNS, PERIODS, editKey, isExpired, isOwn, keyButton, revokeKey, rolesHint, settingsFields, showSecret, spending, toSettings } from "./key_parts.js";
import { filtered, pagedTable } from "./lists.js";
import { card, choice, form, formDialog, hint, loader, notice, row, submit, table } from "./widgets.js";

const GRACE_SECONDS = { 0: "At once", 3600: "In an hour", 86400: "In a day", 604800: "In a week" };

export function keysView() {
  // The role is asked for each time, since an owner may have changed it.
  const content = loader(async () => {
    const own = await api("GET", `keys/${account.key_id}`);
    return own.role === "owner" ? ownerCards(own, () => content.reload()) : ownKeyCard(own, () => content.reload());
  });
  return [h("h1", {}, "Keys"), content];
}

const ownKeyCard = (own, onchange) =>
  card("Your key",
    table(columns((key) => keyButton("Revoke", key, () => revokeKey("keys", key, onchange))), [own]),
    hint("Only an owner key makes, changes and rotates keys. If the account has none, ask the operator."));

function ownerCards(own, reloadAll) {
  const list = filtered(choice("Show", "revoked", { false: "Keys in use", true: "Revoked keys" }), (query) =>
    pagedTable("keys", query, "keys", columns(actions), "No key has been revoked."));

  function actions(key) {
    const onchange = () => (isOwn(key) ? Promise.all([refreshBalance(), reloadAll()]) : list.reload());
    return !key.revoked_at && row(
      keyButton("Edit", key, () => editKey("keys", key, onchange)),
      !isExpired(key) && keyButton("Rotate", key, () => rotate(key, list.reload)),
      keyButton("Revoke", key, () => revokeKey("keys", key, onchange, key.role === "owner" && ownerWarning())));
  }

  async function create(given, element) {
    showSecret("New key", (await api("POST", "keys", { json: toSettings(given) })).api_key);
    element.reset();
    list.reload();
  }

  return [
    card("New key", limitsNotice(own), form(create, row(settingsFields({ role: "restricted" }), submit("Create key")), rolesHint())),
    card(null, list),
  ];
}

const columns = (actions) => ({
  ...KEY_COLUMNS,
  "#Spent": (key) => [spending(key), key.budget_left !== null && !key.revoked_at && hint(`${credits(key.budget_left)} left`)],
  "#Actions": actions,
});

const limitsNotice = ({ operator_budget: budget, budget_period: period, operator_expires_at: until }) =>
  (budget !== null || until) && notice("warning",
    budget !== null && `The keys that you make share your budget of ${credits(budget)} credits ${PERIODS[period]}, which the operator set. `,
    until && `They work until ${moment(until)} at the latest.`);

const ownerWarning = () => [
  hint("The keys that it made go on working."),
  h("label", { class: "check" }, h("input", { type: "checkbox", name: "force", value: "true" }), "Even if it is the last owner key. Only the operator could make another."),
];

function rotate(key, onchange) {
  async function send({ grace_seconds: grace }) {
    const { api_key: secret } = await api("POST", `keys/${key.id}/rotate`, { json: { grace_seconds: Number(grace) } });
    if (isOwn(key)) session.begin(secret);
    showSecret(`New secret for ${key.id}`, secret);
    onchange();
  }
  formDialog(`Rotate ${key.id}`, "Rotate key", send,
    h("p", {}, "It gets a new secret, and keeps its settings, spending and history."),
    row(choice("The old secret stops working", "grace_seconds", GRACE_SECONDS)));
}
