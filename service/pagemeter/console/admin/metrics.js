// The server's metrics as they are now, for an operator who has no Prometheus.

import { send } from "../api.js";
import { h } from "../dom.js";
import { filtered, longTable, searchField } from "../lists.js";
import { button, card, hint, titleBar } from "../widgets.js";

const COLUMNS = {
  Metric: (sample) => h("code", {}, sample.name),
  Labels: (sample) => sample.labels && h("code", { class: "quiet" }, sample.labels.replaceAll('",', '", ')),
  "#Value": (sample) => Number(sample.value).toLocaleString("en"),
};

export function metricsView() {
  const list = filtered(searchField("Any part of a name or a label"), async ({ search = "" }) => {
    const lines = (await (await send("GET", "metrics")).text()).matchAll(/^(?<name>\w+)(?:\{(?<labels>.*)\})? (?<value>\S+)$/gm);
    const samples = [...lines].filter((line) => !line.groups.name.endsWith("_bucket") && line[0].toLowerCase().includes(search.toLowerCase()));
    // Those with the fewest labels say the most about the whole server.
    const labelCount = (sample) => (sample.labels ?? "").split("=").length;
    const inOrder = samples.map((line) => line.groups).sort((a, b) => labelCount(a) - labelCount(b));
    return longTable(`metrics ${search}`, inOrder, COLUMNS, "No metric fits this search.");
  });
  return [h("h1", {}, "Metrics"), card(null, titleBar("Now", button("Refresh", list.reload)), hint("As /metrics gives them, less the buckets of histograms."), list)];
}
