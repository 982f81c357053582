// What the views of one job and of many share: polling, progress and Cancel.

import { api } from "./api.js";
import { refreshBalance } from "./balance.js";
import { fill, h } from "./dom.js";
import { count, moment } from "./format.js";
import { button, failure, hint, notice } from "./widgets.js";

export const POLL_MS = 700;
// A server that is failing is asked less often.
const RETRY_MS = 2000;

/** The server deletes a cancelled job's name at once. */
const cancelledNames = new Map();

export const nameOf = (job) => job.file_name ?? cancelledNames.get(job.id) ?? `Document ${job.id.slice(0, 8)}`;

/** To open a result for the first time shortens its life, so that is said beforehand. */
export const keptUntil = ({ result_expires_at: expiry, result_hours_once_fetched: hours }) =>
  [h("p", {}, "Kept until ", h("time", { datetime: expiry }, moment(expiry))), hours !== null && hint(`or for ${count(hours, "hour")} once opened`)];

/** Calls `step` until it returns false or `status` leaves the page. `status` shows any error meanwhile. */
export async function poll(status, step) {
  do {
    // The time that `step` takes counts, so one that waits on the server is repeated at once.
    let due = performance.now() + POLL_MS;
    try {
      const isOpen = await step();
      fill(status);
      if (!isOpen) return;
    } catch (error) {
      if (!error.isPassing) return void fill(status, failure(error));
      fill(status, notice("warning", `${error.message} Still trying…`));
      due = performance.now() + RETRY_MS;
    }
    await new Promise((resolve) => setTimeout(resolve, due - performance.now()));
  } while (status.isConnected);
}

export const progress = (job) => [
  h("progress", { "aria-label": "Pages read", max: job.page_count, value: job.pages_done }),
  h("p", { class: "quiet small" }, job.state === "queued" ? "Waiting for its turn…" : `Read ${job.pages_done} of ${count(job.page_count, "page")}…`),
];

/** The next poll shows the refund. `outcome` says why if there is none. */
export function cancelButton(text, job, outcome) {
  async function cancel() {
    cancelledNames.set(job.id, job.file_name);
    try {
      await api("DELETE", `jobs/${job.id}`);
      fill(outcome);
    } catch (error) {
      fill(outcome, error.code === "conflict"
        ? notice("warning", `It was too late to cancel: ${nameOf(job)} had already been read, so its charge stands.`)
        : notice("error", `The read was not cancelled. ${error.message}`));
    }
    refreshBalance();
  }
  // The id keeps `patch` from taking one job's button for another's.
  return button(text, cancel, { "data-job": job.id });
}
