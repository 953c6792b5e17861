// Tells gazerig what a tab shows, at every frame in which that has changed. It follows survey.js, in the same world.
// `report` exists only there, and nothing but a simulated participant's scrolling is ever sent the other way.

const BEAT_MS = 100, STALL_MS = 120, RESIZE_MS = 200, LOADING_MS = 1000, SURVEY_EVERY_MS = 1000;
const LARGEST_BORDER = 32, LARGEST_TOOLBAR = 250;

let visit = null; // while this document is a trial
let [blocks, near, idsByLook, lastId, wordsSent] = [[], [], new Map(), 0, 0];
let [changedAt, surveyedAt, surveyCost, isMoved] = [null, 0, 0, true];
let [lastView, viewAt, frameAt, sentAt, firstFrameAt] = ["", 0, 0, 0, null];
let [size, sizeAt, pointerInset] = [null, -Infinity, null];

function send(kind, t, more) {
  sentAt = performance.now();
  report(JSON.stringify({ kind, t, sent: sentAt, hasFocus: document.hasFocus(), ...more }));
}

const zoomNow = () => devicePixelRatio / SETTINGS.unzoomedRatio;
const frameSize = () => [outerWidth, outerHeight, innerWidth, innerHeight, devicePixelRatio].join();
const addressNow = () => location.href.split("#")[0];

// Where the page's corner is on the desktop. A pointer's event tells exactly; else a plain window has even borders.
function corner() {
  if (pointerInset?.of === frameSize()) return [screenX + pointerInset.x, screenY + pointerInset.y];
  const sides = outerWidth - innerWidth * zoomNow();
  const border = sides < 2 * zoomNow() ? 0 : sides / 2;
  const toolbar = outerHeight - innerHeight * zoomNow() - border;
  return border > LARGEST_BORDER || toolbar > LARGEST_TOOLBAR || toolbar < -LARGEST_BORDER ? null : [screenX + border, screenY + toolbar];
}

// A block that looks like one which has gone is that one again, as when a menu reopens or a script rebuilds the page.
function identify() {
  const [taken, fresh, last] = [new Map(), [], new Map()];
  for (const block of blocks) {
    const look = [block.kind, block.name, block.covers, block.box.map(Math.round), block.words.map(([text]) => text).join(" ")].join("|");
    const [ids, turn] = [idsByLook.get(look) ?? [], taken.get(look) ?? 0];
    const [isNew, before] = [turn === ids.length, last.get(block.context.layer)];
    if (isNew) idsByLook.set(look, [...ids, ++lastId]);
    block.id = idsByLook.get(look)[turn];
    if (isNew) fresh.push({ ...described(block), id: block.id, after: before && [before.id, ...before.home] });
    taken.set(look, turn + 1);
    last.set(block.context.layer, block);
  }
  return fresh;
}

function resurvey(isFresh) {
  const [began, before] = [performance.now(), blocks];
  blocks = survey(SETTINGS.selectors, false);
  let fresh = isFresh ? [] : identify();
  const kept = new Set(blocks.map(({ id }) => id));
  const balance = before.reduce((sum, { id, words }) => sum + (kept.has(id) ? 1 : -1) * words.length, 0);
  if ((isFresh ||= balance < 0 || wordsSent > MOST_WORDS)) {
    [idsByLook, wordsSent] = [new Map(), 0];
    fresh = identify();
  }
  wordsSent += fresh.reduce((sum, { texts }) => sum + texts.length, 0);
  [changedAt, surveyedAt, isMoved] = [null, performance.now(), true];
  surveyCost = surveyedAt - began;
  return { isFresh, blocks: fresh, zoom: zoomNow(), width: Math.max(screen.width / zoomNow(), document.documentElement.scrollWidth) };
}

// Each item is a block's ID, its first anchor, its level and its clip. ID 0 covers the page with something unknown.
function viewNow() {
  const place = corner();
  if (!place || visualViewport.scale !== 1 || document.fullscreenElement) return null;
  const whole = [0, 0, visualViewport.width, visualViewport.height];
  if (isMoved) {
    const reach = [-innerWidth, -innerHeight, 2 * innerWidth, 2 * innerHeight];
    near = blocks.filter(({ element }) => !isEmpty(common(edges(element.getBoundingClientRect()), reach), -1));
  }
  const items = near.flatMap((block) => {
    if (!block.shown.isConnected || !(block.shown.checkVisibility({ opacityProperty: true, visibilityProperty: true }) || getComputedStyle(block.shown).display === "contents")) return [];
    const anchors = anchorsOf(block);
    const isKnown = isSameShape(anchors, block.shape) && (block.nodes ?? []).every(({ node, text }) => node.data === text);
    if (!isKnown) changedAt ??= performance.now();
    if (!anchors || (!isKnown && !block.covers)) return [];
    const box = moved(isKnown ? block.box : [0, 0, anchors[2], anchors[3]], anchors[0], anchors[1]);
    const cutting = block.context.clips.map((clip) => [clip.scrolls, clipBox(clip)]).filter(([scrolls, clip]) => scrolls || `${common(box, clip.map((edge, at) => edge + (at < 2 ? -8 : 8)))}` !== `${box}`);
    const clip = cutting.map(([, clip]) => clip).reduce(common, whole);
    if (isEmpty(common(box, clip))) return [];
    const item = isKnown && block.kind !== "frame" ? [block.id, anchors[0], anchors[1], block.level, ...clip] : [0, 0, 0, block.level + 0.5, ...common(box, clip)];
    return [item.map(rounded)];
  });
  isMoved = false;
  return { corner: place, zoom: zoomNow(), whole, inner: [0, 0, innerWidth, innerHeight], items, monitor: [screen.availLeft, screen.availTop, screen.width] };
}

function tell(t, view, layout) {
  const text = JSON.stringify(view);
  if (text === lastView && !layout?.isFresh && !layout?.blocks.length) return;
  [lastView, viewAt] = [text, t];
  send("view", t, { view, layout });
}

function look(t = performance.now()) {
  if (!document.body || document.hidden) return;
  firstFrameAt ??= t;
  if (!visit && (document.readyState === "loading" || document.fonts.status === "loading") && t - firstFrameAt < LOADING_MS) return;
  // A change of width or zoom lays the text out anew, which makes a new page.
  const sizeNow = `${innerWidth} ${devicePixelRatio}`;
  if (size && sizeNow !== size) [sizeAt, measured] = [t, new WeakMap()];
  size = sizeNow;
  if (t - sizeAt < RESIZE_MS) return visit && tell(t, null);
  const isNewVisit = !visit || (visit.entry !== window.navigation?.currentEntry?.key && visit.address !== addressNow());
  const isFresh = isNewVisit || visit.size !== size || surveyedAt < sizeAt;
  const since = isFresh || changedAt === null || changedAt < viewAt ? t : Math.min(t, changedAt);
  const isDue = t - surveyedAt > Math.max(8 * surveyCost, changedAt === null ? SURVEY_EVERY_MS : 30);
  const layout = isFresh || isDue ? resurvey(isFresh) : undefined;
  if (isNewVisit) Object.assign(layout, { address: location.href, title: document.title.slice(0, 1000).toWellFormed() });
  visit = { size, entry: window.navigation?.currentEntry?.key, address: addressNow() };
  const view = viewNow();
  // While the page's scripts are busy it can still scroll, and nothing here is told when.
  if (!isFresh && t - frameAt > STALL_MS && JSON.stringify(view) !== lastView) tell(Math.max(frameAt, viewAt), null);
  tell(layout ? Math.max(since, viewAt) : t, view, layout);
}

function onFrame(t) {
  requestAnimationFrame(onFrame);
  if (t - sentAt > BEAT_MS) send("beat", t, { isVisited: Boolean(visit) });
  look(t);
  frameAt = t;
}

function restart() {
  visit = null;
  look();
}

function lookAgain() {
  lastView = "";
  look();
}

function scrollAt(x, y, distance) {
  let element = document.elementFromPoint(x, y);
  while (element && !(/auto|scroll/.test(getComputedStyle(element).overflowY) && element.scrollHeight > element.clientHeight + 1)) element = element.parentElement;
  const before = element?.scrollTop;
  element?.scrollBy({ top: distance, behavior: "instant" });
  if (element?.scrollTop === before) scrollBy({ top: distance, behavior: "instant" });
  [isMoved, frameAt] = [true, performance.now()];
  look();
}

// All that may show what somebody has typed.
function typedPlaces() {
  const known = blocks.filter(({ kind }) => kind === "field" || kind === "frame").map(({ element }) => element);
  const now = document.querySelectorAll(`${TYPED_IN}, ${FRAMES}, [contenteditable]:not([contenteditable=false])`);
  const hasFocus = typedIn.has(document.activeElement) || document.activeElement?.isContentEditable;
  look();
  return [...known, ...now, ...(hasFocus ? [document.activeElement] : [])].map((element) => edges(element.getBoundingClientRect()));
}

if (window === top && /^(https?|file):$/.test(location.protocol)) {
  const listen = (kinds, listener) => kinds.split(" ").forEach((kind) => addEventListener(kind, listener, { capture: true, passive: true }));
  const noteChange = () => { [changedAt, isMoved] = [changedAt ?? performance.now(), true]; };
  new MutationObserver(noteChange).observe(document, { subtree: true, childList: true, characterData: true, attributes: true });
  document.addEventListener("load", noteChange, true);
  listen("pointerover focusin toggle transitionend animationend", noteChange);
  listen("scroll resize", () => { isMoved = true; });
  listen("beforeinput", (event) => { if (event.isTrusted) typedIn.add(event.composedPath()[0]); noteChange(); });
  listen("pointermove wheel", ({ isTrusted, screenX: x, screenY: y, clientX, clientY }) => {
    const [now, known] = [[x - clientX * zoomNow(), y - clientY * zoomNow()], corner()];
    if (!isTrusted || !SETTINGS.trustsPointer || (known && Math.hypot(now[0] - known[0], now[1] - known[1]) < 3)) return;
    pointerInset = { of: frameSize(), x: Math.round(now[0] - screenX), y: Math.round(now[1] - screenY) };
  });
  listen("pointerdown", (event) => {
    const link = event.composedPath().find(({ localName, href }) => localName === "a" && href);
    if (event.isTrusted && visit) send("click", event.timeStamp, { place: [event.clientX, event.clientY], address: link && String(link.href) });
  });
  listen("visibilitychange pagehide", ({ isTrusted, type }) => {
    if (!isTrusted || !(document.hidden || type === "pagehide")) return;
    visit = null;
    send("hidden", performance.now());
  });
  requestAnimationFrame(onFrame);
}
