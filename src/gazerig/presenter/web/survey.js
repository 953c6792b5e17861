// Finds what a page shows: blocks of text with their words, pictures, form fields, and what may cover them.
// It runs in a world of its own, where the page's scripts can neither see it nor change what it calls.

const TYPED_IN = "textarea, select, input:not([type=button], [type=submit], [type=reset], [type=image], [type=checkbox], [type=radio])";
const FRAMES = ["iframe", "frame", "embed", "object", "fencedframe"];
const PICTURES = ["img", "svg", "canvas", "video"];
const UNSEEN = ["script", "style", "noscript", "template", "head", "rt", "rp"];
const NAVIGATION = "nav, button, menu, body > header, body > footer, [role=navigation], [role=banner], [role=contentinfo], [role=menu]";
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/u;
const LEAST_PICTURE = 32, MOST_WORDS = 200000, DEEPEST = 500;

const range = document.createRange();
const segmenter = new Intl.Segmenter(undefined, { granularity: "word" });
const typedIn = new WeakSet(); // also those whose field is in a closed shadow tree
let measured = new WeakMap(); // by a block's first node

const edges = ({ left, top, right, bottom }) => [left, top, right, bottom];
const common = (a, b) => [Math.max(a[0], b[0]), Math.max(a[1], b[1]), Math.min(a[2], b[2]), Math.min(a[3], b[3])];
const around = (a, b) => [Math.min(a[0], b[0]), Math.min(a[1], b[1]), Math.max(a[2], b[2]), Math.max(a[3], b[3])];
const isEmpty = (box, least = 0) => box[2] - box[0] <= least || box[3] - box[1] <= least;
const moved = (box, x, y) => [box[0] + x, box[1] + y, box[2] + x, box[3] + y];
const holdsMiddle = (box, of) => !isEmpty(common(box, [of[0] + of[2] - 1, of[1] + of[3] - 1, of[0] + of[2] + 1, of[1] + of[3] + 1].map((edge) => edge / 2)));
const alphaOf = (colour) => Number(/^rgba\(.*, ([\d.]+)\)$|\/ ([\d.]+)\)$/.exec(colour)?.slice(1).join("") ?? 1);

function innerBox(element) {
  const { left, top, width } = element.getBoundingClientRect();
  const scale = element.offsetWidth ? width / element.offsetWidth : 1;
  const [x, y] = [left + scale * element.clientLeft, top + scale * element.clientTop];
  return [x, y, x + scale * element.clientWidth, y + scale * element.clientHeight];
}

function childrenOf(element) {
  if (element.shadowRoot) return element.shadowRoot.childNodes;
  if (element.localName === "slot" && element.assignedNodes().length) return element.assignedNodes();
  if (element.localName === "details" && !element.open) return element.querySelectorAll(":scope > summary");
  return element.childNodes;
}

// What an element hands down: its clips, its place in the stack, and the layer that it moves with.
function contextOf(element, style, outer, order) {
  const own = { ...outer, opacity: outer.opacity * style.opacity };
  const { position } = style;
  if (position === "fixed") Object.assign(own, { clips: [], positionedClips: [] });
  if (position === "absolute") own.clips = outer.positionedClips;
  if (position !== "static" || style.zIndex !== "auto") {
    const isOnTop = element.matches(":modal, :popover-open");
    own.rank = [...(isOnTop ? [] : outer.stack), isOnTop ? 2 ** 32 : Number(style.zIndex) || 0, order];
    if (style.zIndex !== "auto" || position === "fixed" || position === "sticky") own.stack = own.rank;
  }
  if (["fixed", "sticky", "absolute"].includes(position)) own.mayCover = true;
  if (position === "fixed" || position === "sticky") Object.assign(own, { layer: element, pin: outer.pin ?? element });
  const isViewport = element === document.documentElement || (element === document.body && outer.bodyIsViewport);
  if (element === document.documentElement) own.bodyIsViewport = style.overflow === "visible";
  if (!isViewport && style.overflow !== "visible" && !["inline", "contents"].includes(style.display)) {
    const scrolls = /auto|scroll/.test(style.overflow) && (element.scrollHeight > element.clientHeight + 1 || element.scrollWidth > element.clientWidth + 1);
    own.clips = [...own.clips, { element, scrolls, across: style.overflowX !== "visible", down: style.overflowY !== "visible" }];
    if (scrolls) own.layer = element;
  }
  if (position !== "static" || style.transform !== "none") own.positionedClips = own.clips;
  if (style.backgroundImage !== "none") own.ground = null;
  else if (alphaOf(style.backgroundColor) > 0) own.ground = style.backgroundColor;
  if (style.backgroundClip.includes("text")) own.isStencil = true;
  if (element.localName === "a" && element.href) own.link = element;
  if (/^h[1-6]$/.test(element.localName) || element.role === "heading") own.kind = "heading";
  else if (element.matches(NAVIGATION)) own.kind = "navigation";
  return own;
}

function clipBox({ element, across, down }) {
  const [left, top, right, bottom] = innerBox(element);
  return [across ? left : -1e7, down ? top : -1e7, across ? right : 1e7, down ? bottom : 1e7];
}

// Each block has the `element` that it is in, its `context`, and for text its `nodes` and `text`.
function findBlocks(selectors) {
  const [blocks, painted] = [[], []];
  let [order, open] = [0, null];

  function addText(node, element, style, context) {
    if (style.visibility !== "visible" || (!open && !node.data.trim())) return;
    const isClear = alphaOf(style.webkitTextFillColor) < 0.05 && !context.isStencil && style.textShadow === "none";
    if ((isClear || parseFloat(style.fontSize) < 2) && node.data.trim()) return void (open && (open.text += " "));
    if (!open) blocks.push((open = { element: context.block, shown: element, context, kind: context.kind, nodes: [], text: "" }));
    const mayBeHidden = style.color === context.ground && style.textShadow === "none";
    open.nodes.push({ node, text: node.data, start: open.text.length, link: context.link, mayBeHidden });
    open.text += node.data;
  }

  function walk(element, outer, depth) {
    const name = element.localName;
    const style = UNSEEN.includes(name) || depth > DEEPEST ? null : getComputedStyle(element);
    if (!style || style.display === "none" || style.clipPath === "inset(50%)" || /^rect\([01]px, [01]px/.test(style.clip)) return;
    const context = contextOf(element, style, outer, ++order);
    if (context.opacity < 0.05) return;
    const isField = element.matches(TYPED_IN) || element.isContentEditable || typedIn.has(element);
    const kind = isField ? "field" : FRAMES.includes(name) ? "frame" : PICTURES.includes(name) ? "picture" : null;
    const isInline = /^(inline|contents|ruby|math)/.test(style.display) && context.layer === outer.layer && context.clips === outer.clips;
    if (!isInline) [open, context.block] = [null, element];
    else if (open && (kind || name === "br" || !["inline", "contents", "ruby"].includes(style.display))) open.text += " ";
    if (style.visibility === "visible") {
      const isOpaque = kind || style.backgroundImage !== "none" || style.backdropFilter !== "none" || context.opacity * alphaOf(style.backgroundColor) >= 0.5;
      const covers = Boolean(context.mayCover && isOpaque && element !== document.body && element !== document.documentElement);
      if (covers) Object.assign(context, { mayCover: false, layer: context.pin ? context.layer : element });
      if (kind === "picture" || covers) painted.push(element);
      const isShown = kind && (kind !== "picture" || (element.complete !== false && !isEmpty(edges(element.getBoundingClientRect()), LEAST_PICTURE - 1)));
      const own = { element, shown: element, context: { ...context, clips: context.clips.filter((clip) => clip.element !== element) } };
      if (isShown || covers) blocks.push({ ...own, kind: isShown ? kind : "", covers, name: isShown && kind === "picture" ? element.alt : "" });
      for (const [name, selector] of selectors) if (element.matches(selector)) blocks.push({ ...own, kind: "area", name });
    }
    if (!kind && style.contentVisibility !== "hidden") {
      for (const child of childrenOf(element)) {
        if (child.nodeType === Node.TEXT_NODE) addText(child, element, style, context);
        else if (child.nodeType === Node.ELEMENT_NODE) walk(child, context, depth + 1);
      }
    }
    if (!isInline) open = null;
  }

  const root = { opacity: 1, clips: [], positionedClips: [], rank: [], stack: [], kind: "paragraph", ground: "rgb(255, 255, 255)" };
  walk(document.documentElement, root, 0);
  return [blocks, painted];
}

// Spaces part words. In scripts that have none the browser's dictionary does, and punctuation stays with its word.
function* wordSpans(text) {
  for (const { 0: piece, index } of text.matchAll(/[^\s\u200b]+/g)) {
    let [start, hasLetters] = [0, false];
    for (const { segment, index: at, isWordLike } of UNSPACED.test(piece) ? segmenter.segment(piece) : []) {
      if (hasLetters && (isWordLike || /^[\p{Ps}\p{Pi}]/u.test(segment))) {
        yield [index + start, index + at];
        [start, hasLetters] = [at, false];
      }
      hasLetters ||= isWordLike;
    }
    yield [index + start, index + piece.length];
  }
}

function partAt(nodes, at) {
  let [low, high] = [0, nodes.length - 1];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (nodes[middle].start <= at) low = middle;
    else high = middle - 1;
  }
  return nodes[low];
}

function rectsOf(nodes, start, end) {
  const [first, last] = [partAt(nodes, start), partAt(nodes, end - 1)];
  if (start - first.start > first.node.length || end - last.start > last.node.length) return [];
  range.setStart(first.node, start - first.start);
  range.setEnd(last.node, end - last.start);
  return [...range.getClientRects()].map(edges).filter((box) => !isEmpty(box));
}

const isOneLine = (rects) => rects.every((box) => box[1] < rects[0][3] - (rects[0][3] - rects[0][1]) / 2);

// A word that wraps is a word on each of its lines.
function* placedWords({ nodes, text }) {
  for (let [start, end] of wordSpans(text)) {
    for (let stop = end; start < end; [start, stop] = [stop, end]) {
      let rects = rectsOf(nodes, start, end);
      if (!isOneLine(rects)) {
        for (stop = start + 1; stop < end && isOneLine(rectsOf(nodes, start, stop + 1)); ) stop++;
        rects = rectsOf(nodes, start, stop);
        if (!isOneLine(rects)) rects = rects.slice(-1); // the hyphen that the line before ends with
      }
      const word = text.slice(start, stop).replace(/[\u00ad\u2060\ufeff]/g, "").toWellFormed();
      if (rects.length && word) yield { text: word, box: rects.reduce(around), start, end: stop };
    }
  }
}

// Where a block's first and last word are now. For a block without words, its corners.
function anchorsOf({ element, nodes, ends }) {
  const [first, last] = nodes ? ends.map(([start, end]) => rectsOf(nodes, start, end)[0]) : Array(2).fill(edges(element.getBoundingClientRect()));
  return first && last ? [first[0], first[1], last[2] - first[0], last[3] - first[1]] : null;
}

const isSameShape = (anchors, shape) => anchors && Math.abs(anchors[2] - shape[0]) < 1.5 && Math.abs(anchors[3] - shape[1]) < 1.5;

// Gives a block its `words` and its `box`, from its first anchor. False if nothing of it can be seen.
function measure(block, painted, fixedClips) {
  const clip = fixedClips.map(clipBox).reduce(common, [-1e7, -1e7, 1e7, 1e7]);
  const key = block.nodes && [block.text, Math.round(clip[2] - clip[0]), Math.round(clip[3] - clip[1]), block.nodes.map((part) => +part.mayBeHidden)].join();
  const earlier = key && measured.get(block.nodes[0].node);
  if (earlier?.key === key && key && isSameShape(anchorsOf({ ...block, ends: earlier.ends }), earlier.shape)) return Boolean(Object.assign(block, earlier));
  let words = [];
  if (block.nodes) {
    const isOnPicture = (box) => painted.some((element) => !element.contains(block.element) && holdsMiddle(edges(element.getBoundingClientRect()), box));
    words = [...placedWords(block)].filter(({ box, start }) => holdsMiddle(clip, box) && (!partAt(block.nodes, start).mayBeHidden || isOnPicture(box)));
    if (!words.length) return false;
    block.ends = [words[0], words.at(-1)].map(({ start, end }) => [start, end]);
  }
  const anchors = anchorsOf(block);
  if (!anchors || (!block.nodes && isEmpty([0, 0, anchors[2], anchors[3]], 1))) return false;
  const style = getComputedStyle(block.shown);
  const lineHeight = (parseFloat(style.lineHeight) || 0) * (block.element.currentCSSZoom ?? 1);
  block.links = !block.nodes && block.context.link && block.kind === "picture" ? [[0, 0, block.context.link]] : [];
  block.words = words.map(({ text, box: [left, top, right, bottom], start }, row) => {
    const [link, last] = [partAt(block.nodes, start).link, block.links.at(-1)];
    if (link && last?.[2] === link) last[1] = row + 1;
    else if (link) block.links.push([row, row + 1, link]);
    // A button's one line is often as high as the button.
    const half = lineHeight && lineHeight < 2.5 * (bottom - top) ? lineHeight / 2 : (bottom - top) / 2;
    return [text, ...moved([left, (top + bottom) / 2 - half, right, (top + bottom) / 2 + half], -anchors[0], -anchors[1])];
  });
  block.shape = anchors.slice(2);
  block.box = words.length ? block.words.map((word) => word.slice(1)).reduce(around) : [0, 0, ...block.shape];
  const { ends, shape, box, links } = block;
  if (key) measured.set(block.nodes[0].node, { key, ends, shape, box, links, words: block.words });
  return true;
}

function compareRanks(a, b) {
  const at = [...Array(Math.max(a.length, b.length)).keys()].find((at) => a[at] !== b[at]);
  return at === undefined ? 0 : (a[at] ?? -0.5) - (b[at] ?? -0.5);
}

// The blocks that can be seen or scrolled to. `home` is where one's first anchor lies when nothing is scrolled, and
// `level` counts the covers that are not above it. With `isStill`, panes inside the page will never scroll.
function survey(selectors, isStill) {
  const [found, painted] = findBlocks(selectors);
  const isLeftward = getComputedStyle(document.body ?? document.documentElement).direction === "rtl";
  let words = 0;
  const blocks = found.filter((block) => {
    const { clips, pin } = block.context;
    const fixedClips = clips.slice(isStill ? 0 : clips.findLastIndex(({ scrolls }) => scrolls) + 1);
    const ownClips = fixedClips.filter(({ element }) => isStill || element === block.element);
    if (words > MOST_WORDS || !measure(block, painted, ownClips)) return false;
    const [x, y] = anchorsOf(block);
    const box = moved(block.box, x, y);
    const isFixed = pin && getComputedStyle(pin).position === "fixed";
    const scrolled = clips.reduce(([left, top], { element, scrolls }) => scrolls && !isStill ? [left + element.scrollLeft, top + element.scrollTop] : [left, top], isFixed ? [0, 0] : [scrollX, scrollY]);
    block.home = [x + scrolled[0], y + scrolled[1]];
    const [left, , right, bottom] = moved(box, ...scrolled);
    const isOffPage = bottom <= 0 || (isLeftward ? left >= innerWidth : right <= 0) || (isFixed && !clips.length && isEmpty(common(box, [0, 0, innerWidth, innerHeight])));
    words += block.words.length;
    return !isOffPage && !isEmpty(fixedClips.map(clipBox).reduce(common, box), 1.5);
  });
  const ranks = blocks.filter(({ covers }) => covers).map(({ context }) => context.rank).sort(compareRanks);
  const levels = new Map();
  for (const block of blocks) {
    const { rank } = block.context;
    if (!levels.has(rank)) levels.set(rank, ranks.filter((other) => compareRanks(other, rank) <= 0).length);
    block.level = levels.get(rank);
  }
  return blocks;
}

const numbers = new WeakMap();
let numbered = 0;
const numberOf = (element) => !element ? 0 : numbers.get(element) ?? numbers.set(element, ++numbered).get(element);
const rounded = (value) => Math.round(value * 100) / 100;

function described({ kind, name, covers, level, context, home, box, words, links }) {
  return {
    kind, level, name: (name ?? "").slice(0, 200).toWellFormed(), covers: Boolean(covers), layer: numberOf(context.layer), pin: numberOf(context.pin), home, box,
    texts: words.map(([text]) => text), boxes: words.flatMap((word) => word.slice(1).map(rounded)),
    links: links.map(([first, end, link]) => [first, end, link.href]),
  };
}
