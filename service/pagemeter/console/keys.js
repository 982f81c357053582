// An owner manages the account's keys. Any other key sees itself, and may revoke itself.

import { api, session } from "./api.js";
import { account, refreshBalance } from "./balance.js";
import { h } from "./dom.js";
import { credits, moment } from "./format.js";
import { KEY_COLUMNS, PERIODS, budgetLeft, editKey, isExpired, isLimited, isOwn, keyButton, revokeKey, rolesHint, settingsFields, sharedLimits, showSecret, spending, toSettings } from "./key_parts.js";
import { filtered, pagedTable } from "./lists.js";
import { card, choice, form, formDialog, hint, loader, notice, row, submit, table } from "./widgets.js";

const GRACE_SECONDS = { 0: "At once", 3600: "In an hour", 86400: "In a day", 604800: "In a week" };
// The signed-in secret is ended only once the new one has arrived. If that is lost, there is this long to try again.
const HANDOVER_SECONDS = 3600;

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
      keyButton("Revoke", key, () => revokeKey("keys", key, onchange,
        isLimited(key) && hint("The operator has limited it. To replace its secret, rotate it instead."),
        key.role === "owner" && ownerWarning())));
  }

  async function create(given, element) {
    const made = await api("POST", "keys", { json: toSettings(given) });
    showSecret("New key", made.api_key, sharedLimits(made));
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
  "#Spent": (key) => [spending(key), budgetLeft(key)],
  "#Actions": actions,
});

const limitsNotice = ({ operator_budget: budget, budget_period: period, operator_expires_at: until, limited_by: others }) =>
  (budget !== null || until || others.length > 0) && notice("warning",
    others.length > 0 && `The keys that you make share the operator's limits on ${others.join(" and ")}. `,
    budget !== null && `The keys that you make share your budget of ${credits(budget)} credits ${PERIODS[period]}, which the operator set. `,
    until && `They work until ${moment(until)} at the latest.`);

const ownerWarning = () => [
  hint("The keys that it made go on working."),
  h("label", { class: "check" }, h("input", { type: "checkbox", name: "force", value: "true" }), "Even if it is the last owner key, or the last to expire. Only the operator could make another."),
];

function rotate(key, onchange) {
  const post = (seconds) => api("POST", `keys/${key.id}/rotate`, { json: { grace_seconds: seconds } });
  async function send({ grace_seconds: typed }) {
    const grace = Number(typed);
    const isHandover = isOwn(key) && !grace;
    const { api_key: secret } = await post(isHandover ? HANDOVER_SECONDS : grace).catch((error) => {
      if (isHandover && error.code === "conflict") return post(0); // It has as many old secrets as it may.
      if (error.isPassing) error.message += " The key may have a new secret that nobody has seen, so rotate it again now.";
      throw error;
    });
    if (isOwn(key)) session.begin(secret);
    const warning = isHandover && await api("DELETE", `keys/${key.id}/old-secrets`).then(() => null,
      () => notice("warning", "The old secret could not be ended, and works for another hour. To end it sooner, rotate the key again."));
    showSecret(`New secret for ${key.id}`, secret, warning);
    onchange();
  }
  formDialog(`Rotate ${key.id}`, "Rotate key", send,
    h("p", {}, "It gets a new secret, and keeps its settings, spending and history."),
    row(choice("The old secret stops working", "grace_seconds", GRACE_SECONDS)));
}
