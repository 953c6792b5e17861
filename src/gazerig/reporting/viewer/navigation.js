// The order in which pages are gone through, the pickers, and how far the review has come.

const participants = [...new Map(pages.map((page) => [page.participant, page.label]))];
const isDoubtfulPage = ({ flags, confidence }) => flags.length > 0 || (confidence ?? 1) < index.leastConfidence;
// Doubtful lines come first, since those can be corrected here.
const doubtOf = (page) => (page.confidence ?? 1) - isDoubtfulPage(page);
const byDoubt = pages.filter((page) => page.hasLines || page.flags.length).sort((one, other) => doubtOf(one) - doubtOf(other));
const doubtfulPages = byDoubt.filter(isDoubtfulPage);

function pagesInOrder({ order, number }) {
  if (order === "text") return pages.filter(({ text }) => text === pages[number].text);
  return order === "doubt" ? [...new Set([...byDoubt, ...pages])] : pages;
}

function stepPage(step) {
  const ordered = pagesInOrder(wanted);
  const next = ordered[ordered.indexOf(pages[wanted.number]) + step];
  return next && go({ number: next.number });
}

// The next that is not checked, going round; after the doubtful ones, the others from the least sure.
async function nextDoubtfulPage() {
  const shown = pages[wanted.number];
  const after = (list) => {
    const at = wanted.order === "doubt" ? list.indexOf(shown) : -1;
    return [...list.slice(at + 1), ...list.slice(0, at + 1)].find((page) => !isChecked(page));
  };
  const next = after(doubtfulPages) ?? after(byDoubt);
  if (!next) return say("Every page is checked.");
  await go({ number: next.number, layer: "lines", order: "doubt" });
  byId("viewer").scrollIntoView();
  if (!isDoubtfulPage(next)) say(`No doubtful page ${doubtfulPages.length ? "is left" : "was found"}. The others follow, from the least sure.`);
}

function tick(isOn) {
  setChecked(pages[state.view.number], isOn);
  showProgress();
}

let picked = null; // a long list is costly to fill, so a correction leaves it alone

function setPickers(view) {
  const ticks = [...kept.checked.keys()].join();
  if (picked?.view === view && picked.ticks === ticks) return;
  picked = { view, ticks };
  const shown = pages[view.number];
  const ordered = shown ? pagesInOrder(view) : [];
  const isOwn = view.order === "participant";
  const text = (page) => [
    `${isChecked(page) ? "✓ " : ""}${isOwn ? page.name : whose(page)}`,
    view.order === "doubt" && page.confidence !== null && page.confidence.toFixed(2), page.flags.length && "flagged",
  ].filter(Boolean).join(" · ");
  const listed = isOwn ? ordered.filter((page) => page.participant === shown.participant) : ordered;
  byId("trial").replaceChildren(...listed.map((page) => option(text(page), page.number)));
  byId("participant").selectedIndex = participants.findIndex(([participant]) => participant === shown?.participant);
  byId("trial").value = view.number;
  offerMeasures(view);
  for (const name of ["order", "measure", "readers"]) byId(name).value = view[name];
  byId("order").disabled = !shown;
  byId("previous").disabled = !shown || shown === ordered[0];
  byId("next").disabled = !shown || shown === ordered.at(-1);
}

function showProgress() {
  const [count, total] = [unsaved().length, allCorrections().size];
  const shown = pages[state.view.number];
  setPickers(state.view);
  byId("unsaved").textContent = count ? counted(count, "unsaved change") : total ? `${counted(total, "correction")}, all saved` : "No unsaved changes";
  byId("unsaved").classList.toggle("pending", count > 0);
  byId("drop").hidden = !count;
  byId("no-storage").hidden = hasStorage && !refused.size;
  byId("undo").disabled = !done.length;
  byId("redo").disabled = !undone.length;
  byId("checked").checked = Boolean(shown) && isChecked(shown);
  const [checked, all] = [doubtfulPages, pages].map((list) => list.filter(isChecked).length);
  byId("progress").textContent = doubtfulPages.length
    ? `${checked} of ${counted(doubtfulPages.length, "doubtful page")} checked` : `None is doubtful; ${all} of ${pages.length} checked`;
  document.title = `${count ? "* " : ""}${index.title}`;
}

byId("participant").append(...participants.map(([, label]) => new Option(label || "All trials")));
byId("participant").onchange = ({ target }) => {
  const own = pages.filter(({ participant }) => participant === participants[target.selectedIndex][0]);
  const same = wanted.order === "text" && own.find(({ text }) => text === pages[wanted.number]?.text);
  go({ number: (same || own[0]).number });
};
byId("trial").onchange = ({ target }) => go({ number: Number(target.value) });
byId("order").onchange = ({ target: { value } }) =>
  go({ order: value, ...(value === "doubt" && byDoubt.length ? { number: byDoubt[0].number } : {}) });
byId("checked").onchange = ({ target }) => tick(target.checked);
