// Opens the payloads that packing.py wrote.

async function unpacked(id) {
  const bytes = Uint8Array.from(atob(byId(id).textContent), (letter) => letter.charCodeAt(0));
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"))).json();
}

function summed(steps) {
  let sum = 0;
  return steps.map((step) => (sum += step));
}

const gazeOf = ({ t, x, y, lost }) => ({ t: summed(t), x: summed(x), y: summed(y), lost: new Set(summed(lost)) });

function scrollingOf({ views, gaze, bareSteps, ...rest }) {
  return { ...rest, views: { ...views, t: summed(views.steps), firsts: summed(views.firstSteps) }, gaze: gazeOf(gaze), bareWords: summed(bareSteps) };
}

async function payloadsOf(about) {
  const [page, layout, text] = await Promise.all([`page-${about.number}`, about.layout, about.text].map(unpacked));
  const { fixations } = page;
  fixations.startUs = summed(fixations.startStepsUs);
  fixations.start = fixations.startUs.map((us) => Math.round(us / 1000 - page.startMs));
  fixations.column = summed(fixations.columnSteps);
  fixations.word = summed(fixations.wordSteps).map((row) => (row < 0 ? null : row));
  fixations.given = new Set(fixations.given);
  fixations.radius = fixations.duration.map((ms) => layout.radiusUnit * Math.sqrt(ms));
  Object.assign(page, { gaze: gazeOf(page.gaze), scrolling: page.scrolling && scrollingOf(page.scrolling) });
  const edges = layout.edgeSteps.map(summed);
  layout.words = layout.texts.map((word, row) => ({
    text: word,
    box: edges.map((tenths) => tenths[row] / 10),
    ink: layout.insets.map((tenths, side) => (edges[2 * side][row] + tenths[row]) / 10),
  }));
  layout.lines = layout.lines.map(([first, last, left, right, middle, direction]) => ({ first, last, left, right, y: middle, direction }));
  return { page, layout, text };
}
