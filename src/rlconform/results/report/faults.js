{ // Shows the chart and the advice for a choice. All of it is worked out beforehand, in advice.py.
  const form = document.getElementById("choice"), answer = document.getElementById("answer");
  const charts = document.querySelectorAll(".library");
  const libraries = data("answers").map((library, i) => ({...library, chart: charts[i]}));
  const STATES = {seen: "seen", presumed: "presumed", absent: "tried, and absent", untried: "not tried"};

  function drawChart(library, view) {
    const {chart, parts} = library, labels = [...chart.querySelectorAll(".versions b")];
    const picked = (view.picks ?? []).map(pick => parts[pick][2]);
    labels.forEach((label, place) => label.classList.toggle("picked", picked.includes(place)));
    chart.querySelectorAll(".counts .strip").forEach((strip, line) => strip.replaceChildren(
      ...parts[view.head][line].map(count =>
        element("span", {role: "cell", className: count ? `some-${line}` : "none"}, count))));
    for (const fault of chart.querySelectorAll(".fault")) {
      const row = parts[view.rows[fault.dataset.fault]];
      fault.hidden = !row;
      if (!row) continue;
      const [states, where, elsewhere] = row;
      fault.querySelector(".strip").replaceChildren(...states.map((state, place) =>
        element("i", {className: state, title: `${labels[place].textContent}: ${STATES[state]}`})));
      fault.querySelector(".where").textContent = where;
      fault.querySelector(".elsewhere").textContent = elsewhere || "No other version ran.";
    }
    for (const suite of chart.querySelectorAll(".suite")) {
      suite.hidden = !suite.querySelector(".fault:not([hidden])");
    }
    chart.querySelector("h2 small").textContent = `${Object.keys(view.rows).length} known`;
  }

  function linkTo(fault) {
    const open = () => {
      fault.open = true;
      fault.querySelector("summary").focus();
    };
    return element("button", {className: "link", onclick: open}, fault.querySelector(".title").textContent);
  }

  function describePick(library, view, pick, isFirst) {
    const [headline, notes, place] = library.parts[pick];
    const remaining = [...library.chart.querySelectorAll(".fault:not([hidden])")].flatMap(fault => {
      const state = library.parts[view.rows[fault.dataset.fault]][0][place];
      if (state !== "seen" && state !== "presumed") return [];
      return [element("li", {}, linkTo(fault), state === "presumed" ? " (presumed)" : "")];
    });
    const list = element("details", {open: isFirst},
      element("summary", {}, "What remains there"), element("ul", {}, ...remaining));
    return element("div", {className: "pick"},
      element("strong", {}, headline), element("p", {}, notes), remaining.length ? list : "");
  }

  function describe(library, view) {
    const {space} = form.observation.selectedOptions[0].dataset;
    const reasons = library.parts[view.passedOver].map(reason => element("li", {}, reason));
    const picks = view.picks.map((pick, i) => describePick(library, view, pick, i === 0));
    const hint = form.observation.disabled ? "" : "Faults of particular observations are left out. Choose yours.";
    return [
      element("p", {className: "muted"}, space ?? hint),
      ...picks.length ? picks : [element("strong", {}, "No version can be recommended from these runs.")],
      ...reasons.length ? [element("p", {}, "Not considered:"), element("ul", {className: "passed-over"}, ...reasons)] : [],
    ];
  }

  function choose() {
    const algorithm = form.algorithm.value;
    const chosen = libraries.find(library => Object.hasOwn(library.choices, algorithm));
    const views = chosen?.choices[algorithm] ?? {};
    form.observation.disabled = Boolean(chosen) && Object.keys(views).length === 1;
    if (form.observation.disabled) form.observation.value = "";
    const view = views[form.observation.value];
    for (const library of libraries) {
      library.chart.hidden = Boolean(chosen) && library !== chosen;
      drawChart(library, library === chosen ? view : library.overview);
    }
    answer.classList.toggle("given", Boolean(chosen));
    answer.replaceChildren(...chosen ? describe(chosen, view) : form.hidden ? [] :
      ["Choose an algorithm to get the newest version with the fewest faults for it."]);
  }

  function follow() {
    for (const select of form.elements) {
      select.value = linked().get(select.name) ?? select.value;
      if (select.selectedIndex < 0) select.value = "";
    }
    choose();
  }

  form.addEventListener("change", () => {
    choose();
    history.replaceState(null, "", `#${new URLSearchParams(new FormData(form))}`);
  });
  addEventListener("hashchange", follow);
  follow();
}
