// Credits stay decimal strings. Sums are made in whole millicredits, and never in floats.

export function millis(credits) {
  const [whole, fraction = ""] = credits.split(".");
  return BigInt(whole + fraction.padEnd(3, "0"));
}

export function credits(amount) {
  const value = typeof amount === "string" ? millis(amount) : amount;
  const size = value < 0n ? -value : value;
  const fraction = String(size % 1000n).padStart(3, "0").replace(/0+$/, "");
  return (value < 0n ? "−" : "") + (size / 1000n).toLocaleString("en") + (fraction && `.${fraction}`);
}

export const signed = (amount) => (Number(amount) > 0 ? "+" : "") + credits(amount);

/** An amount as a person types or pastes it, as the API takes it. */
export function parseAmount(text) {
  const plain = text.normalize("NFKC").replace(/^[−–]/, "-").replace(/^\+/, "");
  // A comma that could be a decimal mark, as in "1,5" or "0,500", is refused and never guessed at.
  const match = /^(-?)(\d{0,15}|[1-9]\d{0,2}(?:[, ]\d{3}){1,4})(\.\d{1,3})?$/.exec(plain);
  if (!match || !/\d/.test(plain)) throw new Error(`“${text}” is not an amount. Write one such as 1,000 or 6.5, with at most three decimals.`);
  const [, sign, whole, fraction = ""] = match;
  return sign + (whole.replace(/\D/g, "") || "0") + fraction;
}

export const money = (amount, currency) =>
  new Intl.NumberFormat("en", { style: "currency", currency, maximumFractionDigits: 12 }).format(amount);

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const moment = (iso) => new Date(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
export const monthName = (month) => new Date(`${month}-01`).toLocaleDateString(undefined, { month: "long", year: "numeric", timeZone: "UTC" });
export const day = (iso) => new Date(iso).toLocaleDateString(undefined, { month: "short", day: "numeric", timeZone: "UTC" });

/** The start of a day in the reader's time zone, in which all times are shown. */
export function midnight(date, daysLater = 0) {
  const start = new Date(`${date}T00:00`);
  start.setDate(start.getDate() + daysLater);
  return start.toISOString();
}

const REASONS = {
  abandoned: "The work was lost, or not done in time",
  cancelled: "Cancelled before it was done",
  document_too_large: "The document was too large for the engine",
  illegible_document: "Most of the text could not be read",
  internal_error: "The service failed",
  page_count_mismatch: "The pages found were not the pages charged",
  provider_failed: "The OCR engine failed",
  provider_timeout: "The OCR engine took too long",
  unavailable: "The service was stopping or out of reach",
  unread_pages: "Some pages could not be read",
  unreadable_document: "The document is damaged",
  unused_pages: "Some pages did not use the model or extraction",
};

export const reason = (code) => REASONS[code] ?? code;
