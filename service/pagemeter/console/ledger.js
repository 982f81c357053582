// A ledger with its filters, for an account or for an admin.

import { api, send } from "./api.js";
import { h } from "./dom.js";
import { credits, millis, moment, reason } from "./format.js";
import { button, card, choice, download, empty, field, form, loader, row, table, values } from "./widgets.js";

const KINDS = { "": "All", charge: "Charge", refund: "Refund", grant: "Grant", adjustment: "Adjustment", expiry: "Expiry" };
const ENTRIES_AT_ONCE = 25;

/** Without `openCharge`, a charge's link narrows the ledger to it and its refund. */
export function ledger(path, openCharge) {
  const filters = h("form", { onchange: () => entries.reload(), onsubmit: (event) => event.preventDefault() }, row(
    choice("Kind", "kind", KINDS),
    field("From", { name: "since", type: "date" }),
    field("To", { name: "until", type: "date" }),
    field("Charge", { name: "charge_id", type: "search", placeholder: "Its id" })));

  function query() {
    const chosen = values(filters);
    if (chosen.since) chosen.since = midnight(chosen.since, 0);
    if (chosen.until) chosen.until = midnight(chosen.until, 1);
    return chosen;
  }

  function narrow(id) {
    filters.reset();
    filters.elements.charge_id.value = id;
    entries.reload();
  }

  const columns = {
    When: (entry) => moment(entry.created_at),
    Kind: (entry) => h("span", { class: `tag ${entry.kind}` }, KINDS[entry.kind]),
    Details: (entry) => (entry.kind === "refund" ? reason(entry.reason) : [entry.reason, entry.reference].filter(Boolean).join(" · ")),
    Charge: ({ charge_id: id }) => id && button(id.slice(0, 8), () => (openCharge ?? narrow)(id), { class: "link", "aria-label": `Charge ${id}` }),
    "#Amount": (entry) => (millis(entry.amount) > 0n ? "+" : "") + credits(entry.amount),
    "#Balance": (entry) => credits(entry.balance_after),
  };

  const entries = loader(async () => {
    const chosen = { ...query(), limit: ENTRIES_AT_ONCE };
    let page = await api("GET", path, { query: chosen });
    if (!page.entries.length) return empty(Object.keys(query()).length ? "No entry fits these filters." : "The ledger is empty.");
    const shown = table(columns, page.entries);
    const more = form(async () => {
      page = await api("GET", path, { query: { ...chosen, cursor: page.next } });
      shown.tBodies[0].append(...table(columns, page.entries).tBodies[0].rows);
      more.hidden = !page.next;
    }, row(h("button", {}, "Show older")));
    return [shown, page.next && more];
  });

  const exporter = form(async () => {
    const answer = await send("GET", path, { query: query(), headers: { Accept: "text/csv" } });
    download("ledger.csv", await answer.blob());
  }, h("button", {}, "Export CSV"));

  const whole = card(null, h("div", { class: "bar" }, h("h2", {}, "Ledger"), exporter), filters, entries);
  return Object.assign(whole, { reload: entries.reload });
}

/** In the reader's own time zone, as the entries are shown. */
function midnight(date, daysLater) {
  const start = new Date(`${date}T00:00`);
  start.setDate(start.getDate() + daysLater);
  return start.toISOString();
}
