// Typesets the LaTeX that a model read. KaTeX builds MathML nodes and, without `trust`, no link or image.

import { h } from "./dom.js";

const OPTIONS = { output: "mathml", displayMode: true, strict: false, trust: false, maxSize: 10 };

/** Its source is shown beneath it, and alone if KaTeX cannot typeset it. */
export function formula(latex) {
  const typeset = h("div", { class: "formula" });
  // KaTeX is large, so it is fetched with the first formula.
  import("./katex.js").then(() => globalThis.katex.render(latex, typeset, OPTIONS)).catch(() => typeset.remove());
  return h("div", {}, typeset, h("pre", { class: "quiet" }, latex));
}
