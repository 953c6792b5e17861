// The layers that replay or sum up gaze: scanpath, heat maps, models' values and relevance.

const TRAIL_MS = 600;
let movers = []; // each brings one part of the drawing to a time
let timeMovers = []; // and each of these, a part below the slider

function colourOf(value) {
  if (value === null) return "none";
  const [low, middle, high] = index.valueColours;
  return `color-mix(in srgb, ${value < 0.5 ? low : high} ${Math.abs(value - 0.5) * 200}%, ${middle})`;
}

function heatMap({ png }, { view }) {
  const look = { class: "heat", preserveAspectRatio: "none", filter: "url(#heat-colours)" };
  return svg("image", { ...rectangle(view), ...look, href: `data:image/png;base64,${png}` });
}

function highlights({ query, marks }, { words, font }) {
  const judged = marks.filter(({ value }) => value !== null).map(({ box, value }) =>
    svg("rect", { class: "judged", ...rectangle(box), rx: 6, "fill-opacity": 0.45 * value }));
  const terms = words.flatMap(({ box }, row) => {
    if (!query?.shares[row]) return [];
    const { x, y, width, height } = rectangle(box);
    const around = { x: x - font / 8, y: y + height / 2 - 0.7 * font, width: width + font / 4, height: 1.4 * font };
    return svg("rect", { class: "term", ...around, rx: font / 5, "fill-opacity": 0.2 + 0.8 * query.shares[row] });
  });
  return [...judged, ...terms];
}

function markTexts({ marks, scrolling }, layout) {
  const size = labelSize(layout);
  return marks.map(({ box: [left, top], beside, text }) => {
    if (beside) return svg("text", { class: "mark", x: beside[0], y: beside[1], "text-anchor": beside[2] ? "end" : "start", "font-size": 1.7 * size }, [text]);
    const place = layout.font ? { x: left, y: top + (scrolling ? -size : size) / 3 } : { x: left + size / 2, y: top + size };
    return svg("text", { class: "mark", ...place, "font-size": scrolling ? 1.3 * size : size }, [text]);
  });
}

function scanpath({ fixations: { start, x, y, radius } }, values) {
  const path = svg("polyline", { class: "path" });
  const points = x.map((_, row) => `${x[row]},${y[row]}`);
  const circles = x.map((_, row) => {
    const circle = svg("circle", { cx: x[row], cy: y[row], r: radius[row] }, [svg("title", {}, [aboutFixation(row)])]);
    if (values) circle.style.fill = colourOf(values[row]);
    return circle;
  });
  let shown = circles.length;
  movers.push((ms) => {
    const count = countUpTo(start, ms);
    for (let row = Math.min(count, shown); row < Math.max(count, shown); row++) {
      circles[row].classList.toggle("off", row >= count);
    }
    shown = count;
    path.setAttribute("points", points.slice(0, count).join(" "));
  });
  return [path, svg("g", { class: values ? "fixations valued" : "fixations" }, circles)];
}

// The row of the fixation that goes on at this time, or null.
function fixationAt({ start, duration }, ms) {
  const row = countUpTo(start, ms) - 1;
  return row >= 0 && ms <= start[row] + duration[row] ? row : null;
}

function putCircle(circle, place, r) {
  circle.classList.toggle("off", !place);
  if (place) filled(circle, { cx: place[0], cy: place[1], r }, []);
}

// `show` draws the line between two times, and gives the place of the eye's dot at the later one, if it has any.
function rawGaze({ t, x, y, lost }, box, isAlone) {
  const [line, eye] = [svg("path", { class: isAlone ? "trace alone" : "trace" }), svg("circle", { class: "eye" })];
  const pieces = t.map((_, row) => (lost.has(row) ? "" : `${lost.has(row - 1) ? "M" : "L"}${x[row]},${y[row]}`));
  const show = (fromMs, ms, isOver = false) => {
    const end = countUpTo(t, ms);
    line.setAttribute("d", pieces.slice(countUpTo(t, fromMs), end).join("").replace(/^L/, "M"));
    const place = !isOver && end > 0 && !lost.has(end - 1) ? [x[end - 1], y[end - 1]] : null;
    putCircle(eye, place, rectangle(box).width / 200);
    return place;
  };
  return { line, eye, show };
}

// Raw gaze, whole or as a short trail; and where the eyes are at this moment, which a page that scrolls keeps in view.
function moment({ gaze, fixations, duration, scrolling }, layout, isWhole) {
  const [raw, ring] = [rawGaze(gaze, layout.view, !fixations.x.length), svg("circle", { class: "now" })];
  movers.push((ms) => {
    const isOver = ms >= duration;
    const eye = raw.show(isWhole ? -Infinity : isOver ? ms : ms - TRAIL_MS, ms, isOver);
    const row = isOver ? null : fixationAt(fixations, ms);
    const place = row === null ? null : [fixations.x[row], fixations.y[row]];
    putCircle(ring, place, fixations.radius[row]);
    const followed = fixations.x.length ? place : eye;
    if (scrolling && followed) revealPlace(...followed);
  });
  return [raw.line, ring, raw.eye];
}

function curveStrip({ credit, labels, values }, { fixations: { start, duration }, duration: length }) {
  const bars = values.flatMap((value, row) => {
    if (value === null) return [];
    const height = Math.max(0.04, Math.abs(value - 0.5));
    const bar = svg("rect", { x: start[row], width: duration[row], y: value > 0.5 ? 0.5 - height : 0.5, height });
    bar.style.fill = colourOf(value);
    return bar;
  });
  const cursor = svg("line", { y1: 0, y2: 1 });
  timeMovers.push((ms) => filled(cursor, { x1: ms, x2: ms }, []));
  const chart = svg("svg", { viewBox: `0 0 ${length || 1} 1`, preserveAspectRatio: "none" }, [...bars, cursor]);
  chart.onclick = ({ clientX }) => {
    const { left, width } = chart.getBoundingClientRect();
    moveTo((length * (clientX - left)) / width);
  };
  const texts = [`▲ ${labels.at(-1)}  ▼ ${labels[0]}`, credit];
  return html("figure", { class: "curve" }, [chart, html("figcaption", {}, texts.map((text) => html("span", {}, [text])))]);
}
