// The operator's views, by the first part of their address.

import { accountView } from "./account.js";
import { accountsView } from "./accounts.js";
import { keysView } from "./keys.js";
import { monthView } from "./month.js";
import { receiptsView } from "./receipts.js";
import { refundsView } from "./refunds.js";
import { webhooksView } from "./webhooks.js";

export const adminTabs = { accounts: "Accounts", keys: "Keys", receipts: "Receipts", month: "Month", refunds: "Refunds", webhooks: "Webhooks" };

export const adminViews = {
  accounts: (name) => (name ? accountView(name) : accountsView()),
  keys: keysView,
  receipts: receiptsView,
  month: monthView,
  refunds: refundsView,
  webhooks: webhooksView,
};
