// The address names the moment that is shown: #game=2&step=340.
const hashOf = (moment) => `#game=${gameOf(moment) + 1}&step=${stepOf(moment)}`;
// The parts of the page that links lead to are those that can only get the focus that way.
const sectionOf = (hash) => (byId(hash.slice(1))?.getAttribute("tabindex") === "-1" ? byId(hash.slice(1)) : null);

// The moment that a hash names. If the page lacks it, the nearest one and a complaint.
function readHash(hash) {
  const given = [...new URLSearchParams(hash.slice(1))];
  if (given.some(([key, text]) => !["game", "step"].includes(key) || !/^\d+$/.test(text))) {
    return { moment: 0, complaint: `The link ${hash.slice(0, 60)} names no step. A link has the form #game=1&step=0.` };
  }
  const { game = 1, step = 0 } = Object.fromEntries(given);
  const [start, stop] = data.games[game - 1] ?? [];
  if (start === undefined) {
    return { moment: 0, complaint: `The link names game ${game}, but this page has ${data.games.length > 1 ? `games 1 to ${data.games.length}` : "only game 1"}.` };
  }
  if (step > stop - start) {
    return { moment: stop, complaint: `The link names step ${step} of game ${game}, but this page has its steps 0 to ${stop - start}.` };
  }
  return { moment: start + Number(step) };
}

// Browsers drop or refuse more than 200 changes of address in ten seconds, which a drag soon makes.
// So changes are rationed, at a rate that keeps up with Play, and the newest is always made in the end.
function makeAddress() {
  const [BURST, INTERVAL_MS] = [30, 62];
  let [allowance, counted] = [BURST, performance.now()];
  let waiting = null;
  let timer = null;

  function flush() {
    clearTimeout(timer);
    const time = performance.now();
    [allowance, counted] = [Math.min(BURST, allowance + (time - counted) / INTERVAL_MS), time];
    if (allowance >= 1) {
      allowance -= 1;
      const { hash, state, push } = waiting;
      try {
        history[push && hash !== location.hash ? "pushState" : "replaceState"](state, "", hash);
      } catch (error) {
        if (error.name !== "SecurityError") throw error;
      }
      if (location.hash === hash) waiting = null;
    }
    if (waiting) timer = setTimeout(flush, INTERVAL_MS);
  }

  addEventListener("popstate", () => {
    clearTimeout(timer);
    waiting = null;
  });
  // With `push`, Back returns to the address before.
  return (moment, state, push) => {
    waiting = { hash: hashOf(moment), state, push: push || waiting?.push };
    flush();
  };
}
