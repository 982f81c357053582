// Running and past reads, as the server lists them.

import { api } from "./api.js";
import { refreshBalance } from "./balance.js";
import { h, patch } from "./dom.js";
import { credits, moment, reason } from "./format.js";
import { cancelButton, keptUntil, nameOf, poll, progress } from "./jobs.js";
import { lacksFields } from "./lines.js";
import { isSending, outboxCard } from "./outbox.js";
import { card, clipped, empty, hint, row, table, tag, titleBar, waiting } from "./widgets.js";

const RECENT_ROWS = 5;
const ROWS_AT_ONCE = 25;

export function documentsView(cursor) {
  const list = jobList({ limit: ROWS_AT_ONCE, ...(cursor && { cursor }) }, waiting(), (rows, next) => card(null,
    rows ?? empty("Nothing has been read yet."),
    (cursor || next) && row(cursor && h("a", { href: "#documents" }, "← Newest"), next && h("a", { href: `#documents/${next}` }, "Older →"))));
  return [
    h("h1", {}, "Documents"),
    outboxCard(),
    list,
    hint("A file's name is deleted with its result. Requests to ", h("code", {}, "/ocr"), " are listed under ", h("a", { href: "#usage" }, "Usage"), "."),
  ];
}

export const recentDocuments = () =>
  jobList({ limit: RECENT_ROWS }, null, (rows) => rows && card(null, titleBar("Recent", h("a", { href: "#documents" }, "All documents")), rows));

/** Shows `frame(table, next)`, and keeps it current while any of its jobs is open or more are being sent. */
function jobList(query, placeholder, frame) {
  const [status, outcome] = [h("div", { class: "outcome" }), h("div", { class: "outcome" })];
  const list = h("div", {}, placeholder);
  let openBefore = 0;
  poll(status, async () => {
    const expectsMore = isSending();
    const { jobs, next } = await api("GET", "jobs", { query });
    patch(list, h("div", {}, frame(jobs.length ? table(columns(outcome), jobs) : null, next)));
    const open = jobs.filter((job) => !job.closed_at).length;
    if (open < openBefore) refreshBalance();
    openBefore = open;
    return open > 0 || expectsMore;
  });
  return h("div", { class: "stack documents" }, status, outcome, list);
}

const columns = (outcome) => ({
  File: (job) => clipped(nameOf(job), `#result/${job.id}`),
  Sent: (job) => moment(job.created_at),
  "#Pages": (job) => job.page_count,
  "#Credits": (job) => (job.state === "refunded" ? "0" : credits(job.credits)),
  State: state,
  "#Result": (job) => (job.closed_at ? fate(job) : cancelButton("Cancel", job, outcome)),
});

function state(job) {
  if (!job.closed_at) return progress(job);
  if (job.state === "refunded") return job.reason === "cancelled" ? tag("Cancelled", "refund") : [tag("Failed", "failed"), hint(reason(job.reason))];
  const [ocr] = job.lines;
  return [ocr.refunded_pages ? tag("Partly read", "refund") : tag("Read", "grant"), lacksFields(job) && hint("No fields extracted")];
}

function fate(job) {
  if (job.result_state === "available") return keptUntil(job);
  return h("span", { class: "quiet" }, { deleted: "Deleted", expired: "Expired" }[job.result_state] ?? "Refunded in full");
}
