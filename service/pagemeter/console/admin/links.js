// Where an account is, in the API and in the console.

import { clipped } from "../widgets.js";

export const accountPath = (name) => `admin/accounts/${encodeURIComponent(name)}`;

/** An erased account has no page. */
export const accountLink = (name, section = "") => clipped(name, !name.startsWith("erased:") && `#accounts/${encodeURIComponent(name)}${section}`);
