// The passwords of locked PDFs. They are kept only in this tab's memory.

import { field, form, loader, notice, row, submit } from "./widgets.js";

/** By job, for its page images. */
export const jobPasswords = new Map();

export const needsPassword = (error) => error?.code === "password_required";

export const passwordHeader = (password) => (password ? { "Pagemeter-Password": encodeURIComponent(password.toWellFormed()) } : {});

/** The server's own message names a header, which means nothing here. */
export const passwordMessage = (tried) => (tried ? "That password does not open this PDF." : "This PDF needs a password.");

/** Calls `act` with the password as it was typed, spaces included. */
export function passwordForm(act) {
  // With any other `autocomplete`, a browser would fill in the API key that it saved for this site.
  const input = field("PDF password", { name: "password", type: "password", required: true, autocomplete: "one-time-code" });
  return form(async (_, { elements }) => void (await act(elements.password.value)), row(input, submit("Unlock")));
}

/** A `loader` that asks for the job's password if `load` needs it, as it does after a reload. */
export function unlockingLoader(jobId, load) {
  function retry(password) {
    jobPasswords.set(jobId, password);
    return place.reload();
  }
  const place = loader(() => load().catch((error) => {
    if (!needsPassword(error)) throw error;
    return [notice("warning", passwordMessage(jobPasswords.get(jobId))), passwordForm(retry)];
  }));
  return place;
}
