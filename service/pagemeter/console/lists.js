// Long lists. Their filters are kept in the URL, and their lengths in the history entry.

import { api, send } from "./api.js";
import { h } from "./dom.js";
import { download, empty, field, form, loader, row, table, values } from "./widgets.js";

const ROWS_AT_ONCE = 25;
// The most that the API gives in one answer.
export const LIMIT_MAX = 1000;
// Longer than the gap between keystrokes, so that a word makes one request.
const TYPING_PAUSE_MS = 200;

/** A form whose values follow `?` in the URL's fragment, so that Back, a reload and a link keep them. */
function filters(onchange, ...fields) {
  let timer;
  function oninput({ target }) {
    // A whole key that is pasted is cut to its id before it can reach the URL.
    const id = /pm_[0-9a-f]{10}(?=_[0-9a-f])/.exec(target.value);
    if (id) target.value = id[0];
    const query = String(new URLSearchParams(values(element)));
    history.replaceState(history.state, "", location.hash.split("?")[0].replace(/^#?/, "#") + (query && `?${query}`));
    clearTimeout(timer);
    timer = setTimeout(onchange, TYPING_PAUSE_MS);
  }
  const element = h("form", { role: "search", oninput, onsubmit: (event) => event.preventDefault() }, row(fields));
  for (const [name, value] of new URLSearchParams(location.hash.split("?")[1])) {
    const control = element.elements.namedItem(name);
    if (control) control.value = value;
  }
  return element;
}

/** A table with a button for more rows. `read(limit, cursor)` gives the records and the next cursor. */
async function growingTable(id, read, columns, nothing) {
  const [records, wanted] = [[], history.state?.rows?.[id] ?? ROWS_AT_ONCE];
  let cursor;
  async function readMore(limit) {
    const [more, next] = await read(limit, cursor);
    records.push(...more);
    cursor = next;
    return more;
  }
  do await readMore(Math.min(wanted - records.length, LIMIT_MAX));
  while (cursor && records.length < wanted);
  if (!records.length) return nothing && empty(nothing);

  const shown = table(columns, records);
  const more = form(async () => {
    shown.querySelector("tbody").append(...table(columns, await readMore(ROWS_AT_ONCE)).querySelector("tbody").rows);
    if (shown.isConnected) history.replaceState({ ...history.state, rows: { ...history.state?.rows, [id]: records.length } }, "");
    more.hidden = !cursor;
  }, row(h("button", {}, "Show more")));
  return [shown, cursor && more];
}

/** Of the records under `name` in a route's answers. */
export function pagedTable(path, query, name, columns, nothing) {
  async function read(limit, cursor) {
    const page = await api("GET", path, { query: { ...query, limit, ...(cursor && { cursor }) } });
    return [page[name], page.next];
  }
  return growingTable(`${path}?${new URLSearchParams(query)}`, read, columns, nothing);
}

/** Of records that are all loaded. */
export const longTable = (id, records, columns, nothing) =>
  growingTable(id, (limit, start = 0) => [records.slice(start, start + limit), start + limit < records.length && start + limit], columns, nothing);

/** Filters, and beneath them what `load` makes of their values. */
export function filtered(fields, load) {
  const controls = filters(reload, fields);
  const query = () => values(controls);
  const actions = () => [...results.querySelectorAll("a, button")];
  let focused = -1;
  const results = loader(async () => {
    const content = await load(query());
    focused = actions().indexOf(document.activeElement);
    return content;
  });
  /** The keyboard's place is kept too. */
  async function reload() {
    await results.reload();
    actions()[focused]?.focus({ preventScroll: true });
    focused = -1;
  }
  return Object.assign(h("div", { class: "stack" }, controls, results), { query, reload });
}

export const searchField = (placeholder) => field("Search", { name: "search", type: "search", placeholder, maxlength: 100 });

export const csvButton = (path, query, stem) =>
  form(async () => {
    const chosen = query();
    const answer = await send("GET", path, { query: chosen, headers: { Accept: "text/csv" } });
    download(`${stem(chosen)}.csv`, await answer.blob());
  }, h("button", {}, "Export CSV"));
