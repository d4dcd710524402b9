// Rewards are stored at the moment that an action leads to, and shown beside that action.
function paidAt({ moments, amounts }, moment) {
  const index = lastAtMost(moments, moment);
  return moments[index] === moment ? amounts[index] : 0;
}

// Returns a function that sums a game's payments up to a moment.
function runningTotal({ moments, amounts }) {
  const totals = [];
  moments.forEach((moment, index) => {
    totals.push(amounts[index] + (index && gameOf(moments[index - 1]) === gameOf(moment) ? totals.at(-1) : 0));
  });
  return (moment) => {
    const index = lastAtMost(moments, moment);
    return index >= 0 && gameOf(moments[index]) === gameOf(moment) ? totals[index] : 0;
  };
}

function makeRewards() {
  const rows = [...data.payers, { name: "total" }].map(({ name, source }) => {
    const row = add(byId("rewards").tBodies[0], "tr");
    add(row, "th", name).title = source && source !== name ? `${name}, logged under ${source}` : name;
    return { row, now: add(row, "td"), soFar: add(row, "td") };
  });
  const totals = data.payers.map(runningTotal);
  const score = runningTotal({ moments: [...data.reward.keys()], amounts: data.reward });
  const withSum = (values) => [...values, values.reduce((sum, value) => sum + value, 0)];
  return (moment) => {
    const outcome = acts(moment) ? moment + 1 : moment;
    const paid = withSum(data.payers.map((payer) => (acts(moment) ? paidAt(payer, outcome) : 0)));
    const soFar = withSum(totals.map((total) => total(outcome)));
    rows.forEach((cells, index) => {
      cells.row.className = paid[index] ? "" : "idle";
      cells.now.textContent = acts(moment) ? format(paid[index]) : "–";
      cells.soFar.textContent = format(soFar[index]);
    });
    const raw = format(acts(moment) ? data.reward[outcome] : 0);
    byId("raw-reward").textContent = raw === format(paid[0]) ? "" : `The score changes by ${raw}, which reaches the agent as ${format(paid[0])}.`;
    byId("score").textContent = format(score(moment));
  };
}
