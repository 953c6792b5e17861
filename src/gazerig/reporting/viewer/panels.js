// What is said beside the drawing.

function colourScale(kind, ends) {
  return [html("div", { class: `scale ${kind}` }), html("div", { class: "ends" }, ends.map((end) => html("span", {}, [end])))];
}

function curveLegend({ curves }, curve) {
  const picker = html("select", { id: "curve", class: "full", "aria-label": "Model" },
    curves.map(({ credit }) => new Option(credit, credit, false, credit === curve.credit)));
  picker.onchange = () => { state.curve = picker.selectedIndex; draw(); };
  const scale = colourScale("values", [curve.labels[0], curve.labels.at(-1)]);
  return [...(curves.length > 1 ? [picker] : []), paragraph(`Fixations are coloured by ${curve.credit}.`), ...scale];
}

function legend(layer, page, layout, curve) {
  const places = layout.words.length ? " Fixations are at their corrected places, on their lines." : "";
  const heat = (ofWhom, { blur }) => [
    paragraph(`Fixation time ${ofWhom}, blurred by a Gaussian with an SD of ${blur} px.${places}`),
    ...colourScale("heat", ["none", "most on this page"]),
  ];
  if (layer === "lines") return [...linesLegend(page), ...excludedNote(page)];
  if (layer === "words") return [...wordsLegend(), ...(isPooled() ? [] : excludedNote(page))];
  if (layer === "heat") return heat("of this trial", page.heat);
  if (layer === "pooled") return heat(`of all ${page.viewers} participants who saw this page`, layout.heat);
  if (layer === "values") return curveLegend(page, curve);
  if (layer === "interest") {
    const isJudged = page.marks.some(({ value }) => value !== null);
    return [
      page.query && "Yellow words are in the inferred query. Deeper is heavier.",
      isJudged && "The greener an area, the higher the model rates it.",
      page.marks.length && !isJudged && "These are stored labels and choices. A relevance model would add its own.",
    ].filter(Boolean).map((text) => paragraph(text));
  }
  const circles = "A circle is a fixation where it was measured, with its area in proportion to its duration. The first is green.";
  return [paragraph(page.count ? circles : page.gaze.lost.size < page.gaze.t.length ? "The line is the raw gaze." : "It has no gaze either."),
    ...(page.scrolling ? [paragraph("This page scrolled. Play it to see the screen as it was. Hatching is where that showed something else.")] : [])];
}

function trialLinks(trials, { participant }) {
  const own = pages.filter((page) => page.participant === participant);
  return trials.flatMap((trial, row) => {
    const page = own.find((each) => each.trial === trial);
    return [row ? ", " : "", page ? html("a", { href: addressOf({ ...state.view, number: page.number }) }, [trial]) : trial];
  });
}

function queryPanel({ terms, weights, typed, credit, trials }, about) {
  const bars = terms.map((term, row) => {
    const bar = html("span", { title: `${term}: ${weights[row]}` }, [term]);
    bar.style.setProperty("--share", `${(100 * weights[row]) / weights[0]}%`);
    return bar;
  });
  const basis = `It rests on this participant’s gaze in ${counted(trials.length, "trial")}: `;
  return [
    html("h3", {}, ["Inferred query"]),
    ...(typed ? [paragraph(`Typed: ${typed}`)] : []),
    bars.length ? html("div", { id: "terms" }, bars) : paragraph("It has no terms."),
    paragraph(credit, "quiet"),
    ...(trials.length ? [html("p", { id: "basis", class: "quiet" }, [basis, ...trialLinks(trials, about), "."])] : []),
  ];
}

function modePanel({ instruction, verdict }) {
  if (!verdict) return instruction ? [paragraph(`Instruction: ${instruction}.`)] : [];
  return [
    paragraph(`Instruction: ${instruction ?? "none is stored"}.`),
    html("p", {}, ["Verdict: ", html("b", {}, [verdict.mode]), html("span", { class: "quiet" }, [`, by ${verdict.credit}.`])]),
  ];
}

function describe(page, about) {
  const drawn = page.fixations.x.length;
  byId("flags").textContent = about.flags.length ? `Flagged: ${about.flags.join(", ")}.` : "";
  byId("counts").textContent = [
    page.count ? `${counted(page.count, "fixation")} in ${seconds(page.duration)} s.` : "No fixations.",
    drawn < page.count ? `The first ${drawn.toLocaleString("en")} are drawn; heat maps count all.` : "",
    page.scrolling?.unplaced.count ? `${page.scrolling.unplaced.count.toLocaleString("en")} more could not be placed on the page.` : "",
    page.outside ? `Beyond the edge of the drawing: ${page.outside}.` : "",
    about.confidence === null ? "" : `Line confidence ${about.confidence.toFixed(2)}.`,
    page.wordConfidence === null ? "" : `Word confidence ${page.wordConfidence.toFixed(2)}.`,
  ].filter(Boolean).join(" ");
  byId("mode").replaceChildren(...modePanel(page));
  const facts = page.facts.map((fact) => paragraph(fact));
  byId("facts").replaceChildren(...(facts.length ? [html("h3", {}, ["Judgements"]), ...facts] : []));
  byId("query").replaceChildren(...(page.query ? queryPanel(page.query, about) : []));
}

// Only the Lines layer follows corrections at once. What is summed up was worked out when the report was written.
function staleNotice(layer) {
  if (!["words", "heat", "pooled"].includes(layer)) return "";
  const shown = pages[state.view.number];
  const kind = layer === "pooled" ? "layout" : layer === "words" && isPooled() ? "text" : "number";
  const trials = new Set(pages.filter((page) => page[kind] === shown[kind]).map((page) => page.trialId));
  const count = unapplied().filter((key) => trials.has(trialIdOf(key))).length;
  return count ? `Out of date: this does not count ${counted(count, "correction")} made since the report was written. `
    + "Write it again with your saved file as --corrections." : "";
}
