// The replay of a page that scrolls, on the screen as it was at each moment. Only what is in view has nodes.

const SEEN_LAYERS = ["scanpath", "values", "interest"];
let showScreen = null; // brings the screen to a time, on a page and in a layer that have one

const holds = ([left, top, right, bottom], x, y) => left <= x && x < right && top <= y && y < bottom;
const overlap = (one, other) => one[0] < other[2] && other[0] < one[2] && one[1] < other[3] && other[1] < one[3];

// From the top pane. `shows` is its part of the page, or null.
function panesOf({ firsts, boxes, scrolls }, view) {
  return range(firsts[view], firsts[view + 1] - 1).map((row) => {
    const [box, by] = [boxes[row], scrolls[row]];
    return { box, by, shows: by && box.map((edge, side) => edge + by[side % 2]) };
  });
}

// Where a place on the page is on the screen, or null if it cannot be seen.
function placeOnScreen(panes, x, y) {
  for (const pane of panes) {
    if (!pane.shows || !holds(pane.shows, x, y)) continue;
    const place = [x - pane.by[0], y - pane.by[1]];
    if (panes.find(({ box }) => holds(box, ...place)) === pane) return place;
  }
  return null;
}

// Keeps in `parent` a node for each of the wanted keys, and makes only those that are new.
function nodeKeeper(parent, make) {
  let nodes = new Map();
  return (keys) => {
    const before = nodes;
    nodes = new Map(keys.map((key) => [key, before.get(key) ?? parent.appendChild(make(key))]));
    for (const [key, node] of before) if (!nodes.has(key)) node.remove();
    return nodes;
  };
}

function paneWindow({ scrolling: { tiles, bareWords } }, layout, marks) {
  const [paper, picture, text] = [svg("rect"), svg("g"), words(layout, [])];
  const node = svg("svg", { class: "pane" }, [paper, picture, text, ...marks()]);
  const [keepTiles, keepWords] = [nodeKeeper(picture, tileImage), nodeKeeper(text, (row) => wordText(layout, row))];
  const show = ({ box, shows }) => {
    const part = rectangle(shows ?? box);
    filled(node, { ...rectangle(box), viewBox: Object.values(part).join(" ") }, []);
    filled(paper, part, []);
    node.classList.toggle("other", !shows);
    keepTiles(shows ? tiles.filter((tile) => overlap(tile.box, shows)) : []);
    keepWords(shows ? bareWords.filter((row) => overlap(layout.words[row].box, shows)) : []);
  };
  return { node, show };
}

// The fixations so far move with the page. Gives a function of the panes and the count, which gives their places.
function seenScanpath({ fixations: { x, y, radius } }, values, parent) {
  const [path, group] = [svg("path", { class: "path" }), svg("g", { class: "fixations seen" })];
  group.classList.toggle("valued", Boolean(values));
  parent.append(path, group);
  const keep = nodeKeeper(group, (row) => {
    const circle = svg("circle", { r: radius[row], class: row ? "" : "first" });
    if (values) circle.style.fill = colourOf(values[row]);
    return circle;
  });
  return (panes, count) => {
    const places = x.slice(0, count).map((_, row) => placeOnScreen(panes, x[row], y[row]));
    const rows = [...places.keys()].filter((row) => places[row]);
    for (const [row, circle] of keep(rows)) filled(circle, { cx: places[row][0], cy: places[row][1] }, []);
    path.setAttribute("d", rows.map((row) => `${places[row - 1] ? "L" : "M"}${places[row]}`).join(""));
    return places;
  };
}

// `marks` makes what lies on the page besides. With `isWhole`, raw gaze stays until the page moves.
function screenReplay(page, layout, { values, marks, hasPath, isWhole }) {
  const { scrolling: { screen, views, gaze, unplaced }, fixations } = page;
  const [stack, over, windows] = [svg("g"), svg("g", { class: hasPath ? "" : "off" }), []];
  const [raw, ring, drawPath] = [rawGaze(gaze, screen, !page.count), svg("circle", { class: "now" }), seenScanpath(page, values, over)];
  const bounds = { ...rectangle(screen), viewBox: screen.join(" ") };
  byId("screen").setAttribute("viewBox", bounds.viewBox);
  byId("screen").replaceChildren(svg("svg", bounds, [svg("rect", { class: "other", ...rectangle(screen) }), stack, over, raw.line, ring, raw.eye]));
  let drawn = {};
  return (ms) => {
    const [view, count] = [Math.max(0, countUpTo(views.t, ms) - 1), countUpTo(fixations.start, ms)];
    const panes = panesOf(views, view);
    if (view !== drawn.view) {
      // Counted from the bottom, the page's body keeps its window while bars come and go.
      while (windows.length < panes.length) stack.append(windows[windows.push(paneWindow(page, layout, marks)) - 1].node);
      windows.forEach(({ node }, depth) => node.classList.toggle("off", depth >= panes.length));
      panes.toReversed().forEach((pane, depth) => windows[depth].show(pane));
    }
    if (view !== drawn.view || count !== drawn.count) drawn = { view, count, places: drawPath(panes, count) };
    raw.show(Math.min(ms - TRAIL_MS, isWhole ? views.t[view] : Infinity), ms);
    const [row, other] = [fixationAt(fixations, ms), fixationAt(unplaced, ms)];
    ring.classList.toggle("unplaced", other !== null);
    if (other === null) putCircle(ring, drawn.places[row], fixations.radius[row]);
    else putCircle(ring, [unplaced.x[other], unplaced.y[other]], layout.radiusUnit * Math.sqrt(unplaced.duration[other]));
  };
}
