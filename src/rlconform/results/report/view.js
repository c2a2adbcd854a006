// The address holds the whole view. A control or a link changes the address, and the page is drawn
// from that, so a reload, Back and a copied link all show the same.
let view;
const drawers = [];
const draws = (keys, draw) => drawers.push({keys, draw});

// A <details> with data-open is open by default. The address lists those that differ from that.
const isOpen = details => details.hasAttribute("data-open")
  ? !view.getAll("closed").includes(details.id) : view.getAll("open").includes(details.id);

function fill(form) {
  for (const control of form.querySelectorAll("[name]")) {
    if (control.type === "checkbox") control.checked = view.has(control.name);
    else control.value = view.get(control.name) ?? "";
    if (control.selectedIndex < 0) control.value = "";
  }
}

// The address of this view after some changes. An empty value takes its key out.
function address(changes) {
  const next = new URLSearchParams();
  for (const key of [...drawers.flatMap(drawer => drawer.keys), "at"]) {
    if (key in changes ? changes[key] : view.has(key)) next.set(key, changes[key] ?? view.get(key));
  }
  for (const details of document.querySelectorAll("details[id]")) {
    const open = details.open || details.id === changes.open;
    if (open !== details.hasAttribute("data-open")) next.append(open ? "open" : "closed", details.id);
  }
  return `#${next}`;
}

function redraw() {
  view = new URLSearchParams(location.hash.slice(1));
  for (const drawer of drawers) {
    const values = JSON.stringify(drawer.keys.map(key => view.get(key)));
    if (values !== drawer.values) drawer.draw();
    drawer.values = values;
  }
  for (const details of document.querySelectorAll("details[id]")) details.open = isOpen(details);
}

// `step` names the entry of the history. With `replace`, the present entry is changed.
function go(changes, {step = "step", replace = false} = {}) {
  const next = address(changes);
  if (next === (location.hash || "#") || (!replace && next === address({}))) return;
  history[replace ? "replaceState" : "pushState"](step, "", next);
  redraw();
}

function scrollToTarget() {
  const isFiltered = ["text", "suite", "differs"].some(key => view.has(key)) && !view.has("algorithm");
  const target = document.getElementById(view.get("at") ?? (isFiltered ? "cases" : ""));
  target?.scrollIntoView();
  if (target?.matches("details")) target.querySelector("summary").focus({preventScroll: true});
}

// In an entry that was shown before, the browser restores the scroll position itself.
function follow() {
  redraw();
  if (history.state) return;
  history.replaceState("step", "");
  scrollToTarget();
}

const linkTo = (id, ...children) =>
  element("a", {href: `#${new URLSearchParams({at: id, open: id})}`}, ...children);

// A link is written with its changes only. It gets the whole address before it is used or copied.
function changesOf(link) {
  link.changes ??= {case: "", cell: "", ...Object.fromEntries(new URLSearchParams(link.hash.slice(1)))};
  link.href = address(link.changes);
  return link.changes;
}

for (const type of ["pointerover", "pointerdown", "focusin", "click"]) addEventListener(type, event => {
  const link = event.target.closest?.("a"), changes = link && changesOf(link);
  if (!link || type !== "click" || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(changes);
  if (changes.at) scrollToTarget();
});

// Typing makes one entry of the history, and not one for each letter.
addEventListener("input", ({target}) => {
  const value = target.type === "checkbox" ? (target.checked ? "yes" : "") : target.value;
  const section = target.closest("section").id;
  go({[target.name]: value, at: section === "faults" ? "" : section},
    {step: target.name, replace: target.type === "search" && history.state === target.name});
});

addEventListener("toggle", ({target}) => {
  if (target.isConnected && target.open !== isOpen(target)) go({}, {step: history.state, replace: true});
}, true);
addEventListener("popstate", follow);
