{ // Shows the chart and the advice for a choice. All of it is worked out beforehand, in advice.py.
  const form = document.getElementById("choice"), answer = document.getElementById("answer");
  const charts = document.querySelectorAll(".library");
  const libraries = data("answers").map((library, i) => ({...library, chart: charts[i]}));
  const STATES = {seen: "seen", presumed: "presumed", absent: "tried, and absent", untried: "not tried"};

  const fixesOf = (parts, row) => row.length > 1
    ? row.slice(1).map(fix => element("p", {}, ...marked(parts[fix])))
    : [element("p", {}, "No fix is listed.")];

  function drawChart(library, shown) {
    const {chart, parts} = library, labels = [...chart.querySelectorAll(".versions b")];
    const picked = shown.recommends ? shown.picks.map(pick => parts[pick][2]) : [];
    labels.forEach((label, place) => label.classList.toggle("picked", picked.includes(place)));
    chart.querySelectorAll(".counts .strip").forEach((strip, line) => strip.replaceChildren(
      ...parts[shown.head][line].map(count =>
        element("span", {role: "cell", className: count ? `some-${line}` : "none"}, count))));
    for (const fault of chart.querySelectorAll(".fault")) {
      const row = parts[shown.rows[fault.dataset.fault]];
      fault.hidden = !row;
      if (!row) continue;
      const [states, where, elsewhere] = parts[row[0]];
      fault.querySelector(".strip").replaceChildren(...states.map((state, place) =>
        element("i", {className: state, title: `${labels[place].textContent}: ${STATES[state]}`})));
      fault.querySelector(".fix").replaceChildren(...fixesOf(parts, row));
      fault.querySelector(".where").textContent = where;
      fault.querySelector(".elsewhere").textContent = elsewhere || "No other version ran.";
    }
    for (const suite of chart.querySelectorAll(".suite")) {
      suite.hidden = !suite.querySelector(".fault:not([hidden])");
    }
    chart.querySelector("h2 small").textContent = `${Object.keys(shown.rows).length} known`;
  }

  function describePick({chart, parts}, shown, pick, number) {
    const [headline, lines, place] = parts[pick];
    const remaining = [...chart.querySelectorAll(".fault:not([hidden])")].flatMap(fault => {
      const row = parts[shown.rows[fault.dataset.fault]], state = parts[row[0]][0][place];
      if (state !== "seen" && state !== "presumed") return [];
      const title = fault.querySelector(".title").cloneNode(true).childNodes;
      return [element("li", {}, linkTo(fault.id, ...title), state === "presumed" ? " (presumed)" : "",
        ...shown.recommends ? [] : fixesOf(parts, row))];
    });
    const summary = shown.recommends ? "What remains there" : "Its faults, and their fixes";
    const list = element("details", {id: `remains-${number}`},
      element("summary", {}, summary), element("ul", {}, ...remaining));
    list.toggleAttribute("data-open", number === 0);
    return element("div", {className: "pick"}, element("strong", {}, headline),
      ...lines.map(line => element("p", {}, ...marked(line))), remaining.length ? list : "");
  }

  function describe(library, shown) {
    const {space} = form.observation.selectedOptions[0].dataset;
    const reasons = library.parts[shown.passedOver].map(reason => element("li", {}, reason));
    const picks = shown.picks.map((pick, number) => describePick(library, shown, pick, number));
    const hint = form.observation.disabled ? "" : "Faults of particular observations are left out. Choose yours.";
    const list = element("ul", {}, ...reasons);
    if (!shown.recommends) picks[0].querySelector("strong").after(list);
    else if (reasons.length) picks.push(element("p", {}, "Not considered:"), list);
    return [element("p", {className: "muted"}, space ?? hint), ...picks];
  }

  draws(["algorithm", "observation"], () => {
    fill(form);
    const algorithm = form.algorithm.value;
    const chosen = libraries.find(library => Object.hasOwn(library.choices, algorithm));
    const choices = chosen?.choices[algorithm] ?? {};
    form.observation.disabled = Boolean(chosen) && Object.keys(choices).length === 1;
    if (form.observation.disabled) form.observation.value = "";
    const shown = choices[form.observation.value];
    for (const library of libraries) {
      library.chart.hidden = Boolean(chosen) && library !== chosen;
      drawChart(library, library === chosen ? shown : library.overview);
    }
    answer.classList.toggle("given", Boolean(chosen));
    answer.replaceChildren(...chosen ? describe(chosen, shown) : form.hidden ? [] :
      ["Choose an algorithm to get the newest version with the fewest faults for it."]);
  });
}
