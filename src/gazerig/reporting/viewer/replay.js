// Play, pause and the slider.

function moveTo(ms) {
  byId("time").value = ms;
  byId("clock").value = `${seconds(ms)} of ${seconds(state.page.duration)} s`;
  const isAsSeen = Boolean(showScreen) && byId("replayed").value === "seen" && ms < state.page.duration;
  byId("viewer").classList.toggle("as-seen", isAsSeen);
  for (const move of [...timeMovers, ...(isAsSeen ? [showScreen] : movers)]) move(ms);
}

function setPlaying(playing) {
  cancelAnimationFrame(state.frame);
  state.playing = playing;
  byId("play").textContent = playing ? "Pause" : "Play";
  if (!playing) return;
  if (byId("time").valueAsNumber >= state.page.duration) moveTo(0);
  let before = performance.now();
  const step = () => {
    const now = performance.now();
    const ms = byId("time").valueAsNumber + (now - before) * byId("speed").value;
    before = now;
    moveTo(Math.min(ms, state.page.duration));
    if (ms < state.page.duration) state.frame = requestAnimationFrame(step);
    else setPlaying(false);
  };
  state.frame = requestAnimationFrame(step);
}

byId("time").oninput = ({ target }) => moveTo(target.valueAsNumber);
byId("replayed").onchange = () => moveTo(byId("time").valueAsNumber);
byId("play").onclick = () => setPlaying(!state.playing);
