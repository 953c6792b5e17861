// The Lines layer: each fixation's line and word, measured beside corrected, and the list of them.

const DOUBTFUL_PERCENT = 80;
const NEAR_FIXATIONS = 20;
// `rows` are selected, `cursor` is the one that the keys move, and a range runs from `anchor` to it.
const selection = { rows: new Set(), cursor: null, anchor: null };
let panels = []; // the copies of the page on the stage, each with its offset and its fixations' marks
let drawnLines = null; // what the panels and the list were drawn for

const lineColour = (line) => index.lineColours[line % index.lineColours.length];
const isDoubtful = (row, { correction, leftOut } = placeOf(row)) =>
  correction === null && !leftOut && (state.page.fixations.percent[row] ?? 100) < DOUBTFUL_PERCENT;

const markRadius = (row) => Math.max(0.8 * state.page.fixations.radius[row], state.layout.font / 3);

function noteOn(row, { correction, leftOut, line }) {
  const { percent, given, uncorrected } = state.page.fixations;
  if (leftOut) return leftOut;
  if (correction !== null) return "moved";
  if (line === null) return "off text";
  if (given.has(row)) return "given";
  return percent[row] === null || row in uncorrected ? "" : `${percent[row]}%`;
}

function aboutFixation(row) {
  const [{ start, duration, gained }, place] = [state.page.fixations, placeOf(row)];
  const word = place.word === null ? "no word" : `“${state.layout.words[place.word].text}”`;
  const [where, note] = [place.line === null ? "" : `, line ${place.line}, ${word}`, state.layout.lines.length || place.leftOut ? noteOn(row, place) : ""];
  return `Fixation ${row + 1} at ${seconds(start[row])} s: ${duration[row]} ms${gained[row] ? ` and ${gained[row]} merged into it` : ""}${where}${note && ` (${note.replace("%", "% sure")})`}`;
}

// Each line's number stands on the side where the page's reading starts.
function lineBoxes({ lines, words, font, isLeftward }, { excluded }, area) {
  const room = Math.min(...lines.map(({ left, right }) => (isLeftward ? area.x + area.width - right : left - area.x)));
  const clear = Math.max(0.4 * font, Math.min(3 * font, room - numberRoom(state.layout)));
  return lines.map(({ first, last, left, right, y }, line) => {
    const boxes = words.slice(first, last + 1).map(({ box }, row) =>
      svg("rect", { ...rectangle(box), class: excluded[first + row] ? "excluded" : "" }));
    const number = svg("text", { x: isLeftward ? right + clear : left - clear, y, "text-anchor": isLeftward ? "start" : "end", "font-size": Math.max(0.75 * font, area.width / 75), "data-line": line }, [line]);
    return svg("g", { class: "line", color: lineColour(line) }, [...boxes, number]);
  });
}

function fixationMark(row, place, [x, y]) {
  const r = markRadius(row);
  const kinds = { moved: Number.isInteger(place.correction), doubtful: isDoubtful(row, place), out: place.leftOut };
  const colour = place.line === null || place.leftOut ? index.greyColour : lineColour(place.line);
  const cross = place.leftOut ? [svg("path", { d: `M${x - 0.7 * r},${y - 0.7 * r}l${1.4 * r},${1.4 * r}m0,${-1.4 * r}l${-1.4 * r},${1.4 * r}` })] : [];
  return svg("g", { class: ["fixation", ...Object.keys(kinds).filter((kind) => kinds[kind])].join(" "), color: colour, "data-row": row },
    [svg("circle", { cx: x, cy: y, r }), ...cross, svg("title", {}, [aboutFixation(row)])]);
}

function tether(row, { line, leftOut }, point) {
  const [x, y] = ["x", "y"].map((axis) => state.page.fixations[axis][row]);
  if (line === null || leftOut) return svg("g");
  return svg("g", { color: lineColour(line), "data-row": row },
    [svg("path", { d: `M${x},${y}L${point}` }), svg("circle", { cx: x, cy: y, r: state.layout.font / 7 })]);
}

function listRow(row, place) {
  const cells = [row + 1, state.page.fixations.duration[row], place.line ?? "–", state.layout.words[place.word]?.text ?? "–", noteOn(row, place)];
  const node = tableRow(cells, { "data-row": row, class: place.leftOut ? "out" : isDoubtful(row, place) ? "doubtful" : "" });
  if (place.line !== null) node.style.setProperty("--line", lineColour(place.line));
  return node;
}

function emptyPanel(kind, [dx, dy], area, caption) {
  const { page, layout } = state;
  const size = area.width / 40;
  const node = svg("g", { transform: `translate(${dx} ${dy})` }, [
    ...pagePicture(page, area), ...lineBoxes(layout, page, area), svg("polyline", { class: "route" }), svg("g", { class: "tethers" }), svg("g", { class: "marks" }),
    words(layout), regions(page, layout), svg("g", { class: "cursor" }),
    svg("text", { class: "caption", x: area.x + size / 2, y: area.y - size / 2, "font-size": size }, [caption ?? ""])]);
  return { node, kind, dx, dy, points: [], route: [], marks: [], tethers: [] };
}

// Two copies stand side by side, or one over the other if that makes them larger.
function startLines(kind) {
  const { x, y } = state.page.fixations;
  const area = textArea(x.map((_, row) => [x[row], y[row]]));
  panels = [emptyPanel(kind, [0, 0], area)];
  if (kind === "beside") {
    const [width, height] = [area.width, area.height + area.width / 30];
    const isStacked = !state.page.scrolling && width / height > byId("frame").clientWidth / Math.max(256, innerHeight - 256);
    const offset = isStacked ? [0, height] : [width, 0];
    panels = [emptyPanel("measured", [0, 0], area, "As measured"), emptyPanel("corrected", offset, area, "Corrected")];
    Object.assign(area, { y: area.y + area.height - height, width: width + offset[0], height: height + offset[1] });
  }
  byId("fixation-rows").replaceChildren();
  drawnLines = { page: state.page, kind, area, rows: [], looks: [] };
}

function putNode(nodes, row, node, parent) {
  if (nodes[row]) nodes[row].replaceWith(node);
  else parent.append(node);
  nodes[row] = node;
}

// Gives the nodes, and the part of the stage that they cover. Only fixations that have changed are drawn again.
function linesLayer() {
  const { page, layout } = state;
  const { x, y, shiftX } = page.fixations;
  if (drawnLines?.page !== page || drawnLines.kind !== byId("places").value) startLines(byId("places").value);
  const places = x.map((_, row) => placeOf(row));
  places.forEach((place, row) => {
    if (drawnLines.looks[row] === String(place.correction)) return;
    drawnLines.looks[row] = String(place.correction);
    putNode(drawnLines.rows, row, listRow(row, place), byId("fixation-rows"));
    for (const { node, kind, points, route, marks, tethers } of panels) {
      const measured = [x[row], y[row]];
      points[row] = kind === "measured" || place.line === null || place.leftOut ? measured : [x[row] + shiftX[row], layout.lines[place.line].y];
      route[row] = kind === "corrected" ? points[row] : measured;
      putNode(marks, row, fixationMark(row, place, points[row]), node.querySelector(":scope > .marks"));
      if (kind === "both") putNode(tethers, row, tether(row, place, points[row]), node.querySelector(":scope > .tethers"));
    }
  });
  for (const { node, route } of panels) {
    node.querySelector(".route").setAttribute("points", route.filter((_, row) => !places[row].leftOut).join(" "));
  }
  return [panels.map(({ node }) => node), drawnLines.area];
}

// What was read long before or after the fixation in hand fades, so that rereading does not hide it.
function nearRows(cursor) {
  if (cursor === null) return [0, lastRow()];
  return [Math.min(cursor - NEAR_FIXATIONS, endOfRun(cursor, -1)), Math.max(cursor + NEAR_FIXATIONS, endOfRun(cursor, 1))];
}

function showSelection() {
  const { rows, cursor } = selection;
  const [listed, [from, to]] = [drawnLines.rows, nearRows(cursor)];
  for (const nodes of panels.flatMap(({ marks, tethers }) => [marks, tethers])) {
    nodes.forEach((node, row) => node.classList.toggle("far", (row < from || row > to) && !rows.has(row)));
  }
  byId("stage").classList.toggle("has-cursor", cursor !== null);
  for (const nodes of [listed, ...panels.map(({ marks }) => marks)]) {
    nodes.forEach((node, row) => node.classList.toggle("selected", rows.has(row)));
  }
  byId("current").textContent = cursor === null ? "Press →, click a fixation, or drag a box round several. Drag them to another line."
    : `${rows.size > 1 ? `${rows.size} selected. ` : ""}${aboutFixation(cursor)}`;
  for (const button of document.querySelectorAll("[data-needs=selection]")) button.disabled = !rows.size;
  for (const panel of panels) panel.node.querySelector(".cursor").replaceChildren(...(cursor === null ? [] : cursorMarks(cursor, panel)));
  if (cursor === null) return;
  reveal(listed[cursor]);
  revealNode(panels.at(-1).marks[cursor]);
}

// The fixation's word, and the route of its run, with the saccades into that and out of it.
function cursorMarks(row, { points, route }) {
  const [{ word }, [cx, cy]] = [placeOf(row), points[row]];
  const [first, last] = [endOfRun(row, -1), endOfRun(row, 1)];
  const through = (from, to, kind = "") => svg("polyline", { class: kind, points: route.slice(Math.max(0, from), to + 1).join(" ") });
  return [
    ...(word === null ? [] : [svg("rect", rectangle(state.layout.words[word].box))]),
    through(first - 1, first, "beyond"), through(first, last), through(last, last + 1, "beyond"),
    svg("circle", { cx, cy, r: markRadius(row) + state.layout.font / 4 }),
  ];
}

function excludedNote({ excluded }) {
  const reasons = Object.values(excluded);
  return reasons.length ? [paragraph(`Hatched: ${counted(reasons.length, "word")} excluded for a ${[...new Set(reasons)].join(" or ")}.`, "tally")] : [];
}

function linesLegend({ fixations }) {
  const counts = new Map();
  fixations.x.forEach((_, row) => {
    const place = placeOf(row);
    const kind = place.leftOut ? `left out (${place.leftOut})` : isDoubtful(row, place) ? "doubtful"
      : place.correction !== null ? "moved" : place.line === null ? "off the text" : null;
    if (kind) counts.set(kind, (counts.get(kind) ?? 0) + 1);
  });
  return counts.size ? [paragraph(`${[...counts].map(([kind, count]) => `${count} ${kind}`).join(", ")}.`, "tally")] : [];
}
