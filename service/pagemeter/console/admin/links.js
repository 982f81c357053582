// Where an account is, in the API and in the console.

import { clipped } from "../widgets.js";

export const accountPath = (name) => `admin/accounts/${encodeURIComponent(name)}`;
export const accountAddress = (name, section = "") => `#accounts/${encodeURIComponent(name)}${section}`;
export const accountLink = (name, section) => clipped(name, accountAddress(name, section));
export const isErased = (name) => name.startsWith("erased:");
