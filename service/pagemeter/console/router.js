// Shows the view that the address names: `#view/argument?query`.

/** Calls `show(view, argument)` now and after each navigation. Back returns to where the page was. */
export function startRouter(show) {
  // A view loads its content later, so the browser would restore the position on an empty page.
  history.scrollRestoration = "manual";
  const positions = new Map();
  let [entry, wanted] = [null, null];

  function restore() {
    if (wanted === null) return;
    scrollTo(0, wanted);
    if (scrollY >= wanted - 1) wanted = null;
  }

  function route() {
    if (entry) positions.set(entry, wanted ?? scrollY);
    if (!history.state?.entry) history.replaceState({ ...history.state, entry: Math.random() }, "");
    entry = history.state.entry;
    wanted = positions.get(entry) ?? 0;
    for (const dialog of document.querySelectorAll("dialog:not(.pinned)")) dialog.close();
    const [view, argument] = location.hash.slice(1).split("?")[0].split("/");
    show(view, argument && decode(argument));
    restore();
  }

  new ResizeObserver(restore).observe(document.body);
  for (const type of ["wheel", "pointerdown", "keydown"]) addEventListener(type, () => (wanted = null), { passive: true });
  addEventListener("hashchange", route);
  // A link to the current view loads it again.
  addEventListener("click", (event) => event.target.closest("nav a")?.href === location.href && route());
  route();
}

function decode(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}
