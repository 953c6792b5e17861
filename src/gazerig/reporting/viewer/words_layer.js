// The Words layer: words shaded and listed by a measure, for one reader or as the mean of all.

const IN_VIEW = "in_view_ms";
const wordList = { sortedBy: "order", chosen: null };

const isPooled = () => state.view.readers === "all" && Boolean(state.text.means);
const measureOf = ({ measure }) => index.measures.find(({ name }) => name === measure);

// A page holds the values of its fixated words alone, and the rest have the measure's `unfixated`.
function ownValues({ measures }, { name, unfixated }, count) {
  const values = Array(count).fill(unfixated);
  summed(measures.rowSteps).forEach((row, at) => { values[row] = measures[name][at]; });
  return values;
}

function wordValues() {
  const measure = measureOf(state.view);
  return isPooled() ? state.text.means[measure.name] : ownValues(state.page, measure, state.layout.words.length);
}

// The rows of the words that were never in view, in a page's payload or for any reader of a text.
const unseenIn = ({ unseenSteps }) => new Set(summed(unseenSteps));
const unseenWords = () => unseenIn(isPooled() ? state.text : state.page);

function valueText(value, isMean) {
  const { kind, digits } = measureOf(state.view);
  if (value === null) return "–";
  if (kind === "share") return isMean ? `${Math.round(100 * value)}%` : value ? "yes" : "no";
  return value.toFixed(isMean && kind !== "ms" ? Math.max(1, digits) : digits);
}

// Times and counts are shaded from 0, and the others from their least.
function scaleOf(values) {
  const known = values.filter((value) => value !== null);
  const least = measureOf(state.view).kind === "level" && known.length ? leastOf(known) : 0;
  return [least, Math.max(least, mostOf(known))];
}

// Gives the nodes, and the part of the stage that they cover.
function wordsLayer() {
  const { page, layout } = state;
  const values = wordValues();
  const [least, most] = scaleOf(values);
  const [{ font }, tint] = [layout, page.scrolling?.tiles.length ? 0.7 : 1]; // a picture's words lie under the shade
  const excluded = isPooled() ? {} : page.excluded;
  const [unseen, area] = [unseenWords(), textArea()];
  const textOf = (row) => (unseen.has(row) ? "unseen" : excluded[row] ?? valueText(values[row], isPooled()));
  const shades = layout.words.map(({ text, box }, row) => {
    const y = (box[1] + box[3]) / 2;
    const value = textOf(row);
    const em = page.scrolling ? Math.min(layout.wordFonts[row], (box[3] - box[1]) / 1.35) : font;
    const around = rectangle([box[0], y - 0.7 * em, box[2], y + 0.65 * em]);
    // Words without spaces leave their numbers no more room than their own, and a web page's lines may leave none.
    const size = Math.min(0.55 * font, layout.isShaped || page.scrolling ? around.width / (0.7 * value.length) : Infinity);
    const hasNumber = values[row] !== null && !unseen.has(row) && (!page.scrolling || box[3] - box[1] > 1.6 * em);
    return svg("g", { "data-word": row, class: unseen.has(row) ? "unseen" : values[row] === null ? "none" : "" }, [
      svg("rect", { ...around, class: excluded[row] ? "excluded" : "", "fill-opacity": values[row] === null ? 0 : tint * (values[row] - least) / (most - least || 1) }),
      ...(hasNumber ? [svg("text", { x: around.x + around.width / 2, y: y + (page.scrolling ? 0.9 : 1) * em, "font-size": size }, [value])] : []),
      svg("title", {}, [`${text}: ${value}`])]);
  });
  const rows = values.map((_, row) => row);
  if (wordList.sortedBy === "value") rows.sort((one, other) => (values[other] ?? -1e12) - (values[one] ?? -1e12));
  const counts = state.text.counts?.[state.view.measure];
  byId("word-rows").replaceChildren(...rows.map((row) => tableRow(
    [page.firstWord + row, layout.words[row].text, textOf(row), isPooled() ? counts[row] : ""], { "data-word": row })));
  byId("word-count").textContent = isPooled() ? "n" : "";
  for (const button of document.querySelectorAll("[data-sort]")) button.setAttribute("aria-pressed", button.dataset.sort === wordList.sortedBy);
  return [[...pagePicture(page, area), svg("g", { class: "shades" }, shades), words(layout), regions(page, layout)], area];
}

function wordsLegend() {
  const [{ label, name }, unseen] = [measureOf(state.view), unseenWords().size];
  const ofWhom = isPooled() ? `the mean of ${counted(state.text.readers, "reader")}, over those with a value` : `for this reader${state.text.means ? "" : ", the only one of this text"}`;
  return [
    paragraph(`${label} (${name} in words.csv), ${ofWhom}. Click a word to see each reader’s.`),
    ...colourScale("shade", scaleOf(wordValues()).map((end) => valueText(end, isPooled()))),
    ...(unseen ? [paragraph(`Grey: ${counted(unseen, "word")} never in view, and so neither read nor skipped.`, "tally")] : []),
  ];
}

// Only a page that scrolls has a time in view.
function offerMeasures({ measure }) {
  const offered = index.measures.filter(({ name }) => name !== IN_VIEW || name === measure || state.page?.scrolling);
  if (byId("measure").length !== offered.length) byId("measure").replaceChildren(...offered.map(({ label, name }) => option(label, name)));
}

// Lists every reader's value on one word, each a link to that reader's page.
async function chooseWord(row) {
  wordList.chosen = row;
  for (const node of byId("viewer").querySelectorAll(".shades > g, #word-rows tr")) {
    node.classList.toggle("selected", Number(node.dataset.word) === row);
  }
  if (row === null) return byId("each-reader").replaceChildren();
  const { view, layout } = state;
  revealNode(byId("stage").querySelector(".shades > .selected"));
  const readings = pages.filter(({ text }) => text === pages[view.number].text);
  const payloads = await Promise.all(readings.map(({ number }) => unpacked(`page-${number}`)));
  if (state.view !== view || wordList.chosen !== row) return;
  const rows = readings.map((about, at) => tableRow([
    html("a", { href: addressOf({ ...view, number: about.number }) }, [whose({ ...about, name: `Trial ${about.trial}` })]),
    unseenIn(payloads[at]).has(row) ? "unseen" : payloads[at].excluded[row] ?? valueText(ownValues(payloads[at], measureOf(view), layout.words.length)[row], false),
  ], { class: about.number === view.number ? "selected" : "" }));
  byId("each-reader").replaceChildren(
    html("h3", {}, [`“${layout.words[row].text}”, by reader`]), html("div", { class: "list" }, [html("table", {}, [html("tbody", {}, rows)])]));
  for (const node of byId("viewer").querySelectorAll("#word-rows .selected, #each-reader .selected")) reveal(node);
}

for (const node of [byId("stage"), byId("word-rows")]) {
  node.addEventListener("click", ({ target }) => { if (state.layer === "words") chooseWord(numberAt(target, "word")); });
}
for (const button of document.querySelectorAll("[data-sort]")) button.onclick = () => { wordList.sortedBy = button.dataset.sort; draw(); };
byId("measure").onchange = ({ target }) => go({ measure: target.value });
byId("readers").onchange = ({ target }) => go({ readers: target.value });
