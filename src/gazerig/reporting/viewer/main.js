// Shows a view, and starts the viewer.

// The chosen layer, or the scanpath where this page has nothing for it.
function settleLayer({ page, layout, view }) {
  const lacks = {
    lines: !pages[view.number].hasLines && "This needs fixations on a text.",
    words: !layout.words.length && "This page has no words.",
    heat: !page.count && "This page has no fixations.",
    pooled: page.viewers < 2 && "No two participants have fixations on this page.",
    values: !page.curves.length && "This needs fixations on a text, or stored live scores.",
    interest: !page.query && !page.marks.length && "This needs a search, labelled areas, or a --model.",
  };
  const layer = lacks[view.layer] ? "scanpath" : view.layer;
  for (const button of byId("layers").querySelectorAll("button")) {
    button.disabled = Boolean(lacks[button.value]);
    filled(button, { title: lacks[button.value] || "", "aria-pressed": button.value === layer }, []);
    if (button.value === layer) byId("layer-name").textContent = button.textContent;
  }
  return layer;
}

function draw() {
  showProgress();
  const { page, layout } = state;
  if (!page) return;
  const [layer, curve] = [settleLayer(state), page.curves[state.curve] ?? page.curves[0]];
  state.layer = byId("viewer").dataset.layer = layer;
  for (const node of document.querySelectorAll("[data-in]")) node.hidden = !node.dataset.in.split(" ").includes(layer);
  const about = pages[state.view.number];
  const pooling = layer === "pooled" || (layer === "words" && isPooled()) ? ", pooled with all who saw it" : "";
  byId("whose").textContent = `${about.label ? "Participant " : ""}${whose(about)}${pooling}`;
  [movers, timeMovers] = [[], []];
  const under = {
    heat: () => [heatMap(page.heat, layout)],
    pooled: () => [heatMap(layout.heat, layout)],
    interest: () => highlights(page, layout),
  };
  const over = {
    scanpath: () => scanpath(page),
    values: () => scanpath(page, curve.values),
    interest: () => markTexts(page, layout),
  };
  const [nodes, area] = { lines: linesLayer, words: wordsLayer }[layer]?.() ?? [
    [...pagePicture(page, rectangle(layout.view)), ...pictures(layout), ...outlines(layout), svg("g", {}, under[layer]?.() ?? []), words(layout), ...(over[layer]?.() ?? [])],
    rectangle(layout.view)];
  frameStage(area);
  byId("viewer").classList.toggle("pictured", page.scrolling?.tiles.length > 0);
  byId("stage").classList.toggle("on-picture", layout.pictures.length > 0);
  if (byId("drawing").firstChild !== nodes[0]) byId("drawing").replaceChildren(...nodes);
  const isWhole = byId("raw").checked || !page.count;
  byId("moment").replaceChildren(...moment(page, layout, isWhole));
  const marks = () => (layer === "interest" ? [...under.interest(), ...over.interest()] : []);
  const look = { values: layer === "values" ? curve.values : null, marks, hasPath: layer !== "interest", isWhole };
  showScreen = page.scrolling && SEEN_LAYERS.includes(layer) ? screenReplay(page, layout, look) : null;
  byId("replayed").hidden = !showScreen;
  byId("raw").disabled = !page.gaze.t.length || !page.count;
  if (!byId("replay").hidden) byId("curves").replaceChildren(...page.curves.map((each) => curveStrip(each, page)));
  byId("legend").replaceChildren(...legend(layer, page, layout, curve));
  byId("stale").textContent = staleNotice(layer);
  if (byId("replay").hidden) setPlaying(false);
  moveTo(byId("replay").hidden ? page.duration : byId("time").valueAsNumber);
  if (layer === "lines") showSelection();
  if (layer === "words") chooseWord(wordList.chosen);
}

// The name, the pickers and the drawing change in one step, so that nobody's gaze is ever under another's name.
async function show(view) {
  wanted = view;
  const [about, before] = [pages[view.number], pages[state.view?.number]];
  if (about !== before) {
    const payloads = about ? await payloadsOf(about) : { page: null };
    if (view !== wanted) return; // a later choice has overtaken this one
    setPlaying(false);
    endDrag();
    say("");
    Object.assign(state, payloads);
    Object.assign(selection, { rows: new Set(), cursor: null, anchor: null });
    if (about?.text !== before?.text) wordList.chosen = null;
    if (about) Object.assign(byId("time"), { max: state.page.duration, value: state.page.duration });
    for (const list of document.querySelectorAll(".list")) list.scrollTop = 0;
  }
  state.view = view;
  if (!about) byId("whose").textContent = "This report has no such participant, trial or page as the address names. Choose one below.";
  byId("shown").hidden = !about;
  if (about) describe(state.page, about);
  draw();
  byId("viewer").dataset.shown = view.number;
}

for (const id of ["raw", "places"]) byId(id).onchange = draw;
for (const button of byId("layers").querySelectorAll("button")) button.onclick = () => go({ layer: button.value });
byId("drop").onclick = dropUnsaved;

// Another tab's work arrives item by item, and is drawn once.
let redrawing = null;
addEventListener("storage", ({ key, newValue }) => {
  if (key === null) readStorage();
  else remember(key, newValue);
  clearTimeout(redrawing);
  redrawing = setTimeout(() => state.view && draw());
});
addEventListener("pageshow", ({ persisted }) => { if (persisted) { readStorage(); draw(); } });
addEventListener("beforeunload", (event) => { if (refused.size && unsaved().length) event.preventDefault(); });

byId("saving").hidden = !pages.some(({ hasLines }) => hasLines);
readStorage();
byId("viewer").hidden = false;
follow(history.state === null);
