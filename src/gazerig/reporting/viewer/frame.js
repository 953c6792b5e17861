// The frame round the stage. A page that scrolls keeps a size at which it can be read, and scrolls here too.

const LEAST_FONT_PX = 10;
const MOST_SCALE = 1.25;
let framed = null; // the page whose place in the frame is kept from layer to layer

// Scrolls the frame, and never the window, if this rectangle of the window is not well inside it.
function revealInFrame({ left, top, right, bottom }, margin = 0) {
  const frame = byId("frame");
  const { x, y } = frame.getBoundingClientRect();
  const beyond = (from, to, low, size, spare) => (from < low + spare || to > low + size - spare ? (from + to - size) / 2 - low : 0);
  frame.scrollBy(beyond(left, right, x, frame.clientWidth, 0), beyond(top, bottom, y, frame.clientHeight, margin * frame.clientHeight));
}

const revealNode = (node) => revealInFrame(node.getBoundingClientRect(), state.page.scrolling ? 0.1 : 0);
const windowPoint = (x, y) => new DOMPoint(x, y).matrixTransform(byId("stage").getScreenCTM());

function revealPlace(x, y) {
  const point = windowPoint(x, y);
  revealInFrame(new DOMRect(point.x, point.y), 0.1);
}

function frameStage(area) {
  const [{ page, layout }, frame] = [state, byId("frame")];
  const isKept = page.scrolling && framed === page;
  const corner = isKept && frame.getBoundingClientRect();
  const [place, wasAtTop] = [isKept && stagePoint({ clientX: corner.x, clientY: corner.y }), isKept && !frame.scrollTop];
  const viewBox = Object.values(area).join(" ");
  if (isKept && viewBox === byId("stage").getAttribute("viewBox")) return;
  byId("stage").setAttribute("viewBox", viewBox);
  byId("viewer").classList.toggle("scrolls", Boolean(page.scrolling));
  frame.style.setProperty("--shape", area.width / area.height);
  frame.style.setProperty("--least", `${area.width * Math.min(MOST_SCALE, layout.font ? LEAST_FONT_PX / layout.font : 0)}px`);
  frame.style.setProperty("--most", `${area.width * MOST_SCALE}px`);
  if (isKept) frame.scrollTop += wasAtTop ? 0 : windowPoint(place.x, place.y).y - corner.y;
  else if (page.scrolling) {
    frame.scrollTo(0, 0);
    if (page.count) revealPlace(page.fixations.x[0], page.fixations.y[0]);
  }
  framed = page;
}

// Paper has another width, so the same part of the page is printed only if its place is given in widths.
addEventListener("beforeprint", () => {
  const [frame, { scrollLeft, scrollTop }] = [byId("frame"), byId("frame")];
  frame.style.setProperty("--scrolled", scrollTop / byId("stage").clientWidth);
  addEventListener("afterprint", () => frame.scrollTo(scrollLeft, scrollTop), { once: true });
});
