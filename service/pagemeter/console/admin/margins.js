// What models cost, beside what they earned.

import { count, credits, money } from "../format.js";
import { notice, table } from "../widgets.js";

const number = (value) => value.toLocaleString("en");
export const dollars = (usd) => money(usd, "USD");

const COSTS = {
  "#Cost": (each) => dollars(each.cost_usd),
  "#Wasted": (each) => dollars(each.wasted_usd),
  "#Calls": (each) => number(each.calls),
  "#Rejected": (each) => number(each.rejected_calls),
  "#Failed": (each) => number(each.failed_calls),
  "#Tokens in": (each) => number(each.input_tokens),
  "#Tokens out": (each) => number(each.output_tokens),
};
const REVENUE = { "#Pages": (each) => number(each.pages), "#Credits earned": (each) => credits(each.credits) };

const unpriced = (models) => models.filter((each) => each.unpriced_calls).map((each) =>
  notice("warning", `The cost of ${each.model} leaves out ${count(each.unpriced_calls, "call")} with no known price.`));

export const marginsTable = (models) => [table({ Model: (each) => each.model, ...REVENUE, ...COSTS }, models), unpriced(models)];

/** A receipt's dialog has room for only a few columns. */
export function costsTable(models) {
  const columns = Object.fromEntries(Object.entries(COSTS).slice(0, 3));
  return models.length > 0 && [table({ Model: (each) => each.model, ...columns }, models), unpriced(models)];
}
