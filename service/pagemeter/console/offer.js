// The chosen files with their options and prices, and the button that buys them.

import { api } from "./api.js";
import { account, refreshBalance, withBalance } from "./balance.js";
import { fill, h } from "./dom.js";
import { count, credits, millis, moment } from "./format.js";
import { withLabels } from "./labels.js";
import { linesTable, sumLines } from "./lines.js";
import { optionsForm, optionsOf } from "./options.js";
import { setOutbox } from "./outbox.js";
import { needsPassword, passwordForm } from "./passwords.js";
import { Upload } from "./upload.js";
import { button, card, clipped, failure, figures, form, hint, notice, row, submit, table, titleBar, waiting } from "./widgets.js";

// How far back to look for an earlier read of a file: several of the largest batches.
const EARLIER_JOBS_MAX = 500;
const ADDED_LINES = {
  model: "Images of what OCR cannot read are sent to the model. Its price is refunded for each page that it does not help to read.",
  extraction: "The price of extraction is refunded if no field is found.",
};

/** Calls `onsent` with the jobs' ids once every file that has a price is sent, or `onleave` if none is wanted. */
export function offer(files, { onsent, onleave }) {
  let uploads = files.map((file) => new Upload(file, account.max_document_bytes));
  const jobIds = [];
  /** What the button last showed, and so what a press agrees to. */
  let shown = { priced: [], total: 0n };
  let earlierJobs = [];
  // If this fails, so does the quote, which says why.
  let pricing = api("GET", "jobs", { query: { state: "settled", limit: EARLIER_JOBS_MAX } })
    .then(({ jobs }) => (earlierJobs = jobs.filter((job) => job.result_state === "available")), () => {});
  let latest, pressed;

  // The controls are made once, so that a new price takes neither the focus nor a click.
  const options = optionsForm(account.offers_pdf, reprice);
  const leave = button("Choose another", onleave);
  const [details, status, buy] = [h("div", { class: "stack" }), h("div", { class: "status" }), submit("")];
  // A new price can arrive between the start of a click and its end, too late to be seen.
  buy.addEventListener("pointerdown", () => (pressed = shown));
  const summary = withBalance(summarize);
  const purchase = form(confirm, row(buy, status));
  const problemOf = ({ error }) => error && withLabels(error.message, options);

  function reprice() {
    const mine = (latest = {});
    fill(status, waiting("Uploading to get the price…"));
    // One request at a time, since an account may have only a few in flight.
    pricing = pricing.then(async () => {
      try {
        const chosen = await optionsOf(options);
        for (const [index, upload] of uploads.entries()) if (mine === latest) await upload.price(chosen, uploads.slice(0, index));
      } catch (error) {
        for (const upload of uploads) upload.refuse(error);
      }
      await refreshBalance();
      if (mine === latest) show();
    });
    return pricing;
  }

  function show() {
    const priced = uploads.filter((upload) => upload.quote);
    shown = { priced, total: priced.reduce((sum, { quote }) => sum + millis(quote.credits), 0n) };
    const errors = uploads.map((upload) => upload.error).filter(Boolean);
    const isOneError = !priced.length && errors.length > 0 && errors.every((error) => error.message === errors[0].message);
    fill(details,
      isOneError ? failure(errors[0], options) : files.length > 1 && priceList(uploads, remark),
      files.length === 1 && priced.map(earlierRead).map((text) => text && notice("warning", text)),
      errors.some(needsPassword) && passwordForm(unlock),
      errors.some((error) => error.isPassing) && row(button("Try again", reprice)));
    fill(status);
    summary.update();
  }

  function remark(upload) {
    if (upload.error) return h("p", { class: "failure small", role: "alert" }, `Left out. ${problemOf(upload)}`);
    if (upload.original) return hint("The same file as ", clipped(upload.original.name), ", so it is read once.");
    const text = earlierRead(upload);
    return text && h("p", { class: "notice warning small" }, text);
  }

  /** Any other option, even a free one, makes another purchase. */
  function earlierRead({ name, quote }) {
    const job = quote && !quote.paidId && earlierJobs.find((each) => each.file_name === name);
    return job && [
      `A file of this name was read on ${moment(job.created_at)}. This is a new purchase, at the full price. `,
      h("a", { href: `#result/${job.id}` }, "Open the earlier result"),
    ];
  }

  /** Tries the password on every file that is still locked. */
  async function unlock(password) {
    await pricing; // A refusal that is on its way would clear it.
    for (const upload of uploads) if (needsPassword(upload.error)) upload.password = password;
    await reprice();
    (details.querySelector("input") ?? buy).focus();
  }

  function summarize({ balance, budget_left: budget }) {
    const { priced, total } = shown;
    // A restricted key is not told the balance.
    const left = balance === null ? null : millis(balance) - total;
    const isOverBudget = budget && total > millis(budget);
    const pages = priced.reduce((sum, { quote }) => sum + (quote?.page_count ?? 0), 0);
    const lines = sumLines(priced.flatMap(({ quote }) => quote?.lines ?? []));
    const isPaid = priced.every(({ quote }) => quote?.paidId);
    const isShort = total > 0n && left < 0n;
    const price = `${lines.length > 1 ? "at most " : ""}${credits(total)} credits`;
    buy.hidden = !priced.length || isShort || isOverBudget;
    buy.textContent = isPaid ? "Open at no charge" : `Read ${count(pages, "page")} for ${price}`;
    return priced.length > 0 && [
      lines.length > 1 && h("div", { class: "stack" }, linesTable(lines)),
      figures({ Pages: pages, Price: price, ...(balance && { "Balance after": isShort ? "—" : credits(left) }) }),
      isOverBudget && notice("error", `This key's budget has ${credits(budget)} credits left. Choose fewer pages, or ask for a larger budget.`),
      lines.slice(1).map(({ item }) => hint(ADDED_LINES[item])),
      isPaid && notice("good", "You have already paid for this, with the same options."),
      isShort && notice("error", `The balance is ${credits(-left)} credits short. Choose fewer pages, or add credits.`),
    ];
  }

  /** Lists the files that have no job yet. With `stopped`, none is on its way. */
  const listUnsent = (stopped) =>
    setOutbox(uploads.filter((upload) => !upload.original).map((upload) => ({ name: upload.name, problem: problemOf(upload), stopped })));

  async function sendAll() {
    for (const [index, upload] of shown.priced.entries()) {
      listUnsent();
      fill(status, waiting(shown.priced.length > 1 ? `Uploading ${index + 1} of ${shown.priced.length}…` : "Uploading…"));
      jobIds.push(await upload.submit());
      uploads = uploads.filter((other) => other !== upload && other.original !== upload);
    }
    listUnsent();
  }

  async function confirm() {
    const agreed = pressed ?? shown;
    pressed = null;
    // Or the options could change while the files are being sent.
    options.inert = leave.disabled = true;
    try {
      await pricing;
      if (shown.total > agreed.total) return priceRose();
      if (!agreed.priced.every((upload) => upload.quote)) return;
      await sendAll();
      onsent(jobIds, uploads.length > 0);
    } catch (error) {
      listUnsent(`Sending stopped. ${error.code === "price_above_cap" ? "The price has risen." : withLabels(error.message, options)}`);
      if (error.code === "price_above_cap") return await reprice().then(priceRose);
      show();
      return failure(error, options);
    } finally {
      options.inert = leave.disabled = false;
      refreshBalance();
    }
  }

  const priceRose = () => notice("warning", `The price is now ${credits(shown.total)} credits. Press again to accept it.`);

  reprice();
  return card(null, titleBar(files.length > 1 ? count(files.length, "document") : uploads[0].name, leave), options, details, summary, purchase);
}

const priceList = (uploads, remark) =>
  table({
    File: (upload) => [clipped(upload.name), remark(upload)],
    "#Pages": ({ quote }) => quote?.page_count,
    "#Credits": ({ quote }) => quote && (quote.paidId ? "Already paid" : credits(quote.credits)),
  }, uploads);
