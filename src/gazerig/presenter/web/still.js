// Makes a saved page stand still, so that its picture and its words agree. It follows survey.js.

const important = (element, styles) => { for (const name in styles) element.style.setProperty(name, styles[name], "important"); };

// Some pages keep their text in a pane that scrolls, while the page itself does not.
function unroll() {
  for (const element of document.querySelectorAll("body, body *")) {
    const isMain = element.clientHeight > innerHeight / 2 && element.clientWidth > innerWidth / 3 && element.scrollHeight > element.clientHeight + 1;
    if (!isMain || !/auto|scroll/.test(getComputedStyle(element).overflowY) || element.matches("textarea")) continue;
    for (let outer = element; outer; outer = outer.parentElement) {
      if (/fixed|absolute/.test(getComputedStyle(outer).position)) {
        const { left, top, width } = outer.getBoundingClientRect();
        important(outer, { position: "absolute", left: `${left}px`, top: `${top}px`, width: `${width}px`, bottom: "auto", "box-sizing": "border-box" });
      }
      important(outer, { overflow: "visible", height: "auto", "max-height": "none" });
    }
  }
}

async function settle() {
  const sheet = new CSSStyleSheet();
  sheet.replaceSync("* { content-visibility: visible !important; transition: none !important; caret-color: transparent !important }");
  document.adoptedStyleSheets = [...document.adoptedStyleSheets, sheet];
  for (const image of document.images) image.loading = "eager";
  unroll();
  await Promise.allSettled([document.fonts.ready, ...[...document.images].map((image) => image.decode())]);
  for (const animation of document.getAnimations()) animation.effect.getComputedTiming().endTime < Infinity ? animation.finish() : animation.cancel();
  scrollTo({ left: 0, top: 0, behavior: "instant" });
}

const pinned = new Map();

function pinOf(element) {
  const { position, top, marginBottom, zIndex } = getComputedStyle(element);
  pinned.set(numberOf(element), element);
  if (position === "fixed") return { isFixed: true, isBehind: zIndex < 0 };
  const parent = element.parentElement ?? document.documentElement;
  const room = innerBox(parent)[3] - parseFloat(getComputedStyle(parent).paddingBottom) - parseFloat(marginBottom);
  const own = element.getBoundingClientRect();
  // How far the page scrolls before it sticks, and how far it is then carried.
  return top === "auto" ? null : { isFixed: false, isBehind: zIndex < 0, sticksAfter: own.top - parseFloat(top), travel: room - own.bottom };
}

function stillPage(selectors) {
  const wrong = selectors.find(([, selector]) => { try { return !document.querySelectorAll(selector); } catch { return true; } });
  if (wrong) return { wrong };
  const blocks = survey(selectors, true);
  const pins = [...new Set(blocks.map(({ context }) => context.pin))].filter(Boolean).map((element) => [numberOf(element), pinOf(element)]);
  const height = Math.max(document.documentElement.scrollHeight, document.body?.scrollHeight ?? 0);
  return { title: document.title.toWellFormed(), height, blocks: blocks.map(described), pins };
}

function showPins(wanted, isShown) {
  for (const number of wanted) important(pinned.get(number), { "clip-path": isShown ? "none" : "inset(50%)" });
}

// So that no word shows through a pinned part that is pictured by itself.
function hideText() {
  important(document.documentElement, { visibility: "hidden" });
  for (const element of pinned.values()) important(element, { visibility: "visible" });
}
