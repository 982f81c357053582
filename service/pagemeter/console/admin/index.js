// The operator's views, by the first part of their address.

import { accountView } from "./account.js";
import { accountsView } from "./accounts.js";
import { keysView } from "./keys.js";
import { metricsView } from "./metrics.js";
import { monthView } from "./month.js";
import { receiptsView } from "./receipts.js";
import { refundsView } from "./refunds.js";
import { topupsView } from "./topups.js";
import { webhooksView } from "./webhooks.js";

export const adminTabs = {
  accounts: "Accounts",
  keys: "Keys",
  topups: "Top-ups",
  receipts: "Receipts",
  month: "Month",
  refunds: "Refunds",
  webhooks: "Webhooks",
  metrics: "Metrics",
};

export const adminViews = {
  accounts: (name) => (name ? accountView(name) : accountsView()),
  keys: keysView,
  topups: topupsView,
  receipts: receiptsView,
  month: monthView,
  refunds: refundsView,
  webhooks: webhooksView,
  metrics: metricsView,
};
