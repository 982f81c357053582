// The API's messages name fields as a program sends them. A person knows them by their labels.

// A message about one field starts with its name, and with its index if it is a list.
const SUBJECT = /^([A-Za-z][\w-]*)(?:\.\d+)?: /;
const MENTION = /`([a-z_]+)`/g;
// The fields that a form works out from a control with another name.
const CONTROLS = { expires_at: "last_day", category: "type", kind: "type", "Pagemeter-Password": "password" };
const CAPITALS = /\b(?:iban|id|ocr|pdf|url|vat|xml)\b/gi;

/** `price_per_page` and `pricePerPage` become "Price per page". */
export function inWords(name) {
  const words = name.replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2").replace(/[_-]+/g, " ").trim().toLowerCase();
  return words.replace(CAPITALS, (word) => word.toUpperCase()).replace(/^./u, (first) => first.toUpperCase()) || name;
}

/** `message` with the labels of the controls in `scope`. A field that has none is put in words. */
export function withLabels(message, scope) {
  function labelOf(name) {
    const control = scope?.querySelector(`[name="${name}"]`) ?? scope?.querySelector(`[name="${CONTROLS[name]}"]`);
    const text = [...(control?.labels?.[0]?.childNodes ?? [])].find((node) => node instanceof Text)?.data;
    return text ?? control?.ariaLabel ?? inWords(name.replace(/^Pagemeter-/, ""));
  }
  const [start = "", subject] = SUBJECT.exec(message) ?? [];
  const rest = message.slice(start.length);
  // A message about a schema quotes that schema's own keywords.
  const fault = subject === "schema" ? rest : rest.replace(MENTION, (_, name) => `“${labelOf(name)}”`);
  return (subject ? `${labelOf(subject)}: ` : "") + fault;
}
