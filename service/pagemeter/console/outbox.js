// The files of a confirmed batch that the server does not have: those on their way, and those left out.

import { session } from "./api.js";
import { fill, h } from "./dom.js";
import { button, card, clipped, hint, table, tag, titleBar, waiting } from "./widgets.js";

const INTERRUPTED = "The page was left or reloaded. If it is not under Documents, choose it again.";

/** Each has a `name`, and either its own `problem`, or why its batch `stopped`, or neither while it is on its way. */
let entries = JSON.parse(sessionStorage.getItem("outbox") ?? "[]").map((entry) => ({ ...entry, stopped: INTERRUPTED }));

const whyUnsent = ({ problem, stopped }) => problem ?? stopped;

export const isSending = () => !entries.every(whyUnsent);

export function setOutbox(latest) {
  entries = latest;
  if (entries.length && session.key) sessionStorage.setItem("outbox", JSON.stringify(entries));
  else sessionStorage.removeItem("outbox");
  document.querySelectorAll(".outbox").forEach(render);
}

export const outboxCard = () => render(h("div", { class: "stack outbox" }));

const render = (place) =>
  fill(place, entries.length > 0 && card(null,
    isSending() ? titleBar("Being sent") : titleBar("Not sent", button("Dismiss", () => setOutbox([]))),
    isSending() && hint("Keep this tab open until they are sent."),
    table({ File: ({ name }) => clipped(name), State: (entry) => (whyUnsent(entry) ? [tag("Not sent", "failed"), hint(whyUnsent(entry))] : waiting("Sending…")) }, entries)));

addEventListener("beforeunload", (event) => session.key && isSending() && event.preventDefault());
