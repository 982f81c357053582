// Long lists: their filters, which are kept in the URL, and their pages.

import { api, send } from "./api.js";
import { h } from "./dom.js";
import { download, empty, form, loader, row, table, values } from "./widgets.js";

export const ROWS_AT_ONCE = 25;
// Longer than the gap between keystrokes, so that a word makes one request.
const TYPING_PAUSE_MS = 200;

/** A form whose values follow `?` in the URL's fragment, so that Back, a reload and a link keep them. */
function filters(onchange, ...fields) {
  let timer;
  function oninput() {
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

/** A table of the records under `name` in a route's answer, with a button for the next page. `first` is its first page, if that is loaded. */
export async function pagedTable(path, query, name, columns, nothing, first) {
  const read = (more) => api("GET", path, { query: { ...query, limit: ROWS_AT_ONCE, ...more } });
  let page = first ?? (await read());
  if (!page[name].length) return nothing && empty(nothing);
  const shown = table(columns, page[name]);
  const more = form(async () => {
    page = await read({ cursor: page.next });
    shown.tBodies[0].append(...table(columns, page[name]).tBodies[0].rows);
    more.hidden = !page.next;
  }, row(h("button", {}, "Show more")));
  return [shown, page.next && more];
}

/** Filters, and beneath them what `load` makes of their values. */
export function filtered(fields, load) {
  const controls = filters(() => results.reload(), fields);
  const query = () => values(controls);
  const results = loader(async () => load(query()));
  return Object.assign(h("div", { class: "stack" }, controls, results), { query, reload: results.reload });
}

export const csvButton = (path, query, stem) =>
  form(async () => {
    const chosen = query();
    const answer = await send("GET", path, { query: chosen, headers: { Accept: "text/csv" } });
    download(`${stem(chosen)}.csv`, await answer.blob());
  }, h("button", {}, "Export CSV"));
