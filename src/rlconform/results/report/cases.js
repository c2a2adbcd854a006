{ // The table of cases. A group's rows are made when it opens, as there may be 100,000 cells.
  const {groups, texts} = data("grid");
  const form = document.getElementById("filters"), dialog = document.querySelector("dialog");
  const blank = document.getElementById("table").content.firstElementChild;
  const columns = [...blank.querySelectorAll("thead th span")].map(name => name.textContent);
  // A filter that leaves no more rows than this opens their groups.
  const FEW = 60;
  const classOf = verdict => verdict.replace(" ", "-");

  function drawDialog() {
    const row = rowsById.get(view.get("case")), column = columns.indexOf(view.get("cell"));
    if (!row?.cells[column]) return dialog.close();
    const [verdict, ...pairs] = row.cells[column].map(text => texts[text]);
    dialog.querySelector("h2").textContent = `${row.name} on ${columns[column]}: ${verdict}`;
    dialog.querySelector("dl").replaceChildren(...pairs.map((text, i) =>
      i % 2 ? element("dd", {}, ...marked(text)) : element("dt", {}, text)));
    if (!dialog.open) dialog.showModal();
  }

  function drawRow(row) {
    return element("tr", {}, element("th", {scope: "row"}, row.name), ...row.cells.map((cell, column) => cell
      ? element("td", {className: classOf(texts[cell[0]])},
          element("button", {tabIndex: -1, onclick: () => go({case: row.id, cell: columns[column]})}, texts[cell[0]]))
      : element("td", {className: "missing"}, "missing")));
  }

  // A table is one stop for the Tab key, and the arrow keys move within it.
  function move(event) {
    const step = {ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0]}[event.key];
    if (!step) return;
    event.preventDefault();
    const rows = event.currentTarget.rows, from = event.target.parentElement;
    let [y, x] = [from.parentElement.sectionRowIndex, from.cellIndex], cell;
    do cell = rows[y += step[0]]?.cells[x += step[1]]; while (cell && !cell.querySelector("button"));
    // A sparse column may hold no other case, so the next row is entered wherever it has one.
    (cell ?? (step[0] ? rows[from.parentElement.sectionRowIndex + step[0]] : null))?.querySelector("button").focus();
  }

  function drawTable(group) {
    group.details.querySelector(".scroll")?.remove();
    if (!group.details.open || !group.shown.length) return;
    const table = blank.cloneNode(true), body = table.querySelector("tbody");
    body.append(...group.shown.map(drawRow));
    body.querySelector("button").tabIndex = 0;
    body.addEventListener("keydown", move);
    body.addEventListener("focusin", event => {
      body.querySelector("[tabindex='0']").tabIndex = -1;
      event.target.tabIndex = 0;
    });
    group.details.append(table);
    // With many cells, an unexpected result may lie beyond the right edge.
    const red = body.querySelector(".fail, .crash, .timeout");
    if (red) table.scrollLeft = red.offsetLeft + red.offsetWidth - table.clientWidth + 20;
  }

  function filter() {
    fill(form);
    const words = wordsIn(form.text);
    for (const group of groups) {
      group.shown = form.suite.value && group.suite !== form.suite.value ? [] : group.rows.filter(row =>
        (row.differs || !form.differs.checked) && words.every(word => row.searched.includes(word)));
    }
    const count = key => groups.reduce((sum, group) => sum + group[key].length, 0);
    const shown = count("shown");
    for (const group of groups) group.details.hidden = !group.shown.length;
    for (const suite of suites.values()) suite.hidden = !suite.querySelector("details:not([hidden])");
    for (const group of groups) {
      group.details.toggleAttribute("data-open", shown <= FEW || group.counts[0][0] === "unexpected");
      group.details.open = isOpen(group.details);
      drawTable(group);
    }
    form.querySelector("output").value = `${shown} of ${count("rows")} cases`;
  }

  const suites = new Map(), rowsById = new Map();
  for (const group of groups) {
    for (const row of group.rows) {
      const said = new Set(row.cells.flatMap(cell => cell ? [texts[cell[0]], ...texts[cell[2]] ?? []] : ["missing"]));
      row.searched = [row.name, ...said].map(span => typeof span === "string" ? span : span[1]).join(" ").toLowerCase();
      rowsById.set(row.id = `${group.suite}/${row.name}`, row);
    }
    const counts = group.counts.map(([verdict, count]) =>
      element("span", {className: `badge ${classOf(verdict)}`}, `${count} ${verdict}`));
    group.details = element("details", {id: `${group.suite}-${group.property}`}, element("summary", {}, `${group.property} `, ...counts));
    group.details.addEventListener("toggle", () => {
      if (group.details.open !== Boolean(group.details.querySelector(".scroll"))) drawTable(group);
    });
    if (!suites.has(group.suite)) suites.set(group.suite, element("div", {}, element("h3", {}, group.suite)));
    suites.get(group.suite).append(group.details);
  }
  document.getElementById("groups").append(...suites.values());
  form.addEventListener("submit", event => event.preventDefault());
  dialog.addEventListener("close", () => dialog.open || go({case: "", cell: ""}));
  draws(["text", "suite", "differs"], filter);
  draws(["case", "cell"], drawDialog);
}
