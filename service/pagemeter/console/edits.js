// What a person has changed in a form.

import { parseAmount } from "./format.js";

/** Only the fields that were edited, so that a change made elsewhere is kept. An emptied one is null. */
export function edits(element) {
  const parse = ({ inputMode, value }) => (inputMode === "decimal" ? parseAmount(value.trim()) : value.trim());
  const edited = [...element.querySelectorAll("input")].filter((input) => input.value.trim() !== input.defaultValue);
  return Object.fromEntries(edited.map((input) => [input.name, input.value.trim() ? parse(input) : null]));
}
