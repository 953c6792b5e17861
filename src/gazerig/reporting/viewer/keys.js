// The keys, and the buttons that show them. A button names its key in `data-key`.

const SECOND_DIGIT_MS = 700;
let typed = null; // the number so far, which the next digit may continue

function typeLine(digit, atMs) {
  const both = typed && atMs - typed.atMs < SECOND_DIGIT_MS && typed.rows === selection.rows && typed.steps === done.length ? 10 * typed.line + digit : null;
  const continues = both > 9 && state.layout.lines[both];
  if (continues && typed.changed) for (const { key, before } of done.pop().changes) correct(key, before);
  const steps = done.length;
  const line = continues ? both : digit;
  putOnLine(line);
  if (continues) draw();
  typed = { line, atMs, rows: selection.rows, steps: done.length, changed: done.length > steps };
}

function shiftRun(step) {
  if (selection.rows.size === 1) selectRun(false);
  shiftLines(step);
}

const PAGE_KEYS = {
  "j": () => stepPage(1),
  "k": () => stepPage(-1),
  "n": nextDoubtfulPage,
  "c": () => tick(!isChecked(pages[state.view.number])),
  "Ctrl+s": saveCorrections,
  "Ctrl+z": undo,
  "Ctrl+y": redo,
  "Ctrl+Shift+z": redo,
};
const LINES_KEYS = {
  "Enter": () => { tick(true); return nextDoubtfulPage(); },
  "ArrowRight": () => stepCursor(1),
  "ArrowLeft": () => stepCursor(-1),
  "Shift+ArrowRight": () => stepCursor(1, true),
  "Shift+ArrowLeft": () => stepCursor(-1, true),
  "Home": () => moveCursor(0),
  "End": () => moveCursor(lastRow()),
  "Shift+Home": () => moveCursor(0, true),
  "Shift+End": () => moveCursor(lastRow(), true),
  "Ctrl+a": () => select(range(0, lastRow())),
  ".": () => stepRun(1),
  ",": () => stepRun(-1),
  "r": () => selectRun(false),
  "Shift+r": () => selectRun(true),
  "f": nextDoubtfulFixation,
  "v": () => { byId("places").selectedIndex = (byId("places").selectedIndex + 1) % byId("places").length; draw(); },
  "z": undo,
  "y": redo,
};
const SELECTION_KEYS = {
  "ArrowUp": () => shiftLines(-1),
  "ArrowDown": () => shiftLines(1),
  "Shift+ArrowUp": () => shiftRun(-1),
  "Shift+ArrowDown": () => shiftRun(1),
  "x": discardSelection,
  "Delete": discardSelection,
  "Backspace": discardSelection,
  "a": resetSelection,
  "Escape": () => (drag ? endDrag() : select([])),
};

function actionOf(key) {
  if (!state.page) return { "n": nextDoubtfulPage, "Ctrl+s": saveCorrections }[key];
  const isEditing = state.layer === "lines";
  const hasSelection = isEditing && selection.rows.size > 0;
  if (hasSelection && /^\d$/.test(key)) return () => typeLine(Number(key), performance.now());
  return PAGE_KEYS[key] ?? (isEditing ? LINES_KEYS[key] : null) ?? (hasSelection ? SELECTION_KEYS[key] : null);
}

// Keys wait their turn, so that one that follows a change of page acts on the new page.
let turn = Promise.resolve();
function press(key) {
  turn = turn.then(() => actionOf(key)?.()).catch(reportError);
}

addEventListener("keydown", (event) => {
  const { target, altKey, ctrlKey, metaKey, shiftKey } = event;
  // Some keyboards need Shift for digits and full stops, and some have no Latin letters.
  const letter = /^[ -~]$/.test(event.key) ? event.key : event.key.length === 1 && /^Key(.)$/.exec(event.code)?.[1];
  const name = letter ? letter.toLowerCase() : event.key;
  const key = `${ctrlKey || metaKey ? "Ctrl+" : ""}${shiftKey && /^[a-z]/i.test(name) ? "Shift+" : ""}${name}`;
  const { top, bottom } = byId("viewer").getBoundingClientRect();
  const isHere = byId("viewer").contains(target) || (target === document.body && top < innerHeight && bottom > 0);
  const isControls = !key.startsWith("Ctrl+") && (target.matches("select, [type=range]") || (name === "Enter" && target.matches("a, button, summary")));
  if (altKey || !state.view || !(isHere || key === "Ctrl+s") || isControls) return;
  if (actionOf(key)) {
    event.preventDefault();
    if (isHere) byId("frame").scrollIntoView({ block: "nearest" });
  }
  press(key);
});

for (const button of document.querySelectorAll("[data-key]")) button.onclick = () => press(button.dataset.key);

// After the mouse has used a control, the keys belong to the drawing again. Someone who came by Tab keeps their place.
let isByMouse = false;
addEventListener("pointerdown", () => { isByMouse = true; }, true);
addEventListener("keydown", ({ key }) => { if (key === "Tab") isByMouse = false; }, true);
for (const [kind, controls] of [["click", "button, summary"], ["change", "select, [type=checkbox]"]]) {
  byId("viewer").addEventListener(kind, ({ target }) => { if (isByMouse && target.closest(controls)) focusViewer(); });
}
