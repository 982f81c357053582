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

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const moment = (iso) => new Date(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
export const day = (iso) => new Date(iso).toLocaleDateString(undefined, { month: "short", day: "numeric", timeZone: "UTC" });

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
};

export const reason = (code) => REASONS[code] ?? code;
