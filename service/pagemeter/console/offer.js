// The chosen files with their options and prices, and the button that buys them.

import { account, refreshBalance, withBalance } from "./balance.js";
import { fill, h } from "./dom.js";
import { count, credits, millis } from "./format.js";
import { optionsForm, queryOf } from "./options.js";
import { needsPassword, passwordForm } from "./passwords.js";
import { Upload } from "./upload.js";
import { button, card, clipped, figures, form, hint, notice, row, submit, table, titleBar, waiting } from "./widgets.js";

/** Calls `onsent` with the jobs once every file that has a price is sent, or `onleave` if none is wanted. */
export function offer(files, { onsent, onleave }) {
  let uploads = files.map((file) => new Upload(file, account.max_document_bytes));
  const jobs = [];
  /** What the button last showed, and so what a press agrees to. */
  let shown = { priced: [], total: 0n };
  let pricing = Promise.resolve();
  let latest, pressed;

  // The controls are made once, so that a new price takes neither the focus nor a click.
  const options = optionsForm(account.offers_pdf, reprice);
  const leave = button("Choose another", onleave);
  const [details, status, buy] = [h("div", { class: "stack" }), h("div", { class: "status" }), submit("")];
  // A new price can arrive between the start of a click and its end, too late to be seen.
  buy.addEventListener("pointerdown", () => (pressed = shown));
  const summary = withBalance(summarize);
  const purchase = form(confirm, row(buy, status));

  function reprice() {
    const mine = (latest = {});
    fill(status, waiting("Uploading to get the price…"));
    // One request at a time, since an account may have only a few in flight.
    pricing = pricing.then(async () => {
      try {
        const query = queryOf(options);
        for (const upload of uploads) if (mine === latest) await upload.price(query);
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
    shown = { priced, total: priced.reduce((sum, { quote }) => sum + millis(quote.credits), 0n), hasModel: Boolean(options.elements.model?.value) };
    const errors = uploads.map((upload) => upload.error).filter(Boolean);
    const isOneError = !priced.length && errors.every((error) => error.message === errors[0].message);
    fill(details,
      isOneError ? notice("error", errors[0].message) : files.length > 1 && priceList(uploads),
      errors.some(needsPassword) && passwordForm(unlock),
      errors.some((error) => error.isPassing) && row(button("Try again", reprice)));
    fill(status);
    summary.update();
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
    const isPaid = priced.every(({ quote }) => quote?.isPaid);
    const isShort = total > 0n && left < 0n;
    const price = `${shown.hasModel && !isPaid ? "at most " : ""}${credits(total)} credits`;
    buy.hidden = !priced.length || isShort || isOverBudget;
    buy.textContent = isPaid ? "Open at no charge" : `Read ${count(pages, "page")} for ${price}`;
    return priced.length > 0 && [
      figures({ Pages: pages, Price: price, ...(balance && { "Balance after": isShort ? "—" : credits(left) }) }),
      isOverBudget && notice("error", `This key's budget has ${credits(budget)} credits left. Choose fewer pages, or ask for a larger budget.`),
      shown.hasModel && !isPaid && hint("Images of what OCR cannot read are sent to the model. Its price is refunded for each page that it does not help to read."),
      isPaid && notice("good", "You have already paid for this, with the same options."),
      isShort && notice("error", `The balance is ${credits(-left)} credits short. Choose fewer pages, or add credits.`),
    ];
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
      for (const [index, upload] of shown.priced.entries()) {
        fill(status, waiting(shown.priced.length > 1 ? `Uploading ${index + 1} of ${shown.priced.length}…` : "Uploading…"));
        jobs.push(await upload.submit());
        uploads = uploads.filter((other) => other !== upload);
      }
      onsent(jobs);
    } catch (error) {
      if (error.code === "price_above_cap") return await reprice().then(priceRose);
      show();
      throw error;
    } finally {
      options.inert = leave.disabled = false;
      refreshBalance();
    }
  }

  const priceRose = () => notice("warning", `The price is now ${credits(shown.total)} credits. Press again to accept it.`);

  reprice();
  return card(null, titleBar(files.length > 1 ? count(files.length, "document") : uploads[0].name, leave), options, details, summary, purchase);
}

const priceList = (uploads) =>
  table({
    File: ({ name, error }) => [clipped(name), error && h("p", { class: "failure small", role: "alert" }, `Left out. ${error.message}`)],
    "#Pages": ({ quote }) => quote?.page_count,
    "#Credits": ({ quote }) => quote && (quote.isPaid ? "Already paid" : credits(quote.credits)),
  }, uploads);
