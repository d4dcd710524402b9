// Each of these builds its panel once, and returns a function that shows a moment.
function makeGraph() {
  const holder = byId("graph");
  if (!holder) return () => {};
  // Any smaller and its text cannot be read, so it scrolls instead.
  const SMALLEST_SCALE = 0.72;
  const drawing = holder.firstElementChild;
  drawing.style.minWidth = `${SMALLEST_SCALE * drawing.viewBox.baseVal.width}px`;
  const shapes = holder.querySelectorAll(".node");
  let followed = null;
  // The arrow keys never scroll the drawing, so it follows the current task.
  function follow(task) {
    if (!task || task === followed) return;
    followed = task;
    const [shape, view] = [shapes[task.node], holder].map((one) => one.getBoundingClientRect());
    if (shape.left < view.left || shape.right > view.right) holder.scrollLeft += shape.left - view.left - (view.width - shape.width) / 2;
    if (shape.top < view.top || shape.bottom > view.bottom) holder.scrollTop += shape.top - view.top - (view.height - shape.height) / 2;
  }
  return (moment) => {
    follow(data.tasks[data.leading[moment]]);
    for (const { node, spans } of [...data.conditions, ...data.constraints, ...data.tasks]) {
      shapes[node].classList.toggle("on", holds(spans, moment));
    }
    data.tasks.forEach(({ node, done }, index) => {
      shapes[node].classList.toggle("leading", index === data.leading[moment]);
      shapes[node].classList.toggle("done", has(done, moment));
    });
    byId("task").textContent = data.tasks[data.leading[moment]]?.name ?? "none is eligible";
  };
}

function makeFacts() {
  if (!data.facts.length) add(byId("facts"), "dt", "No facts are read.", "quiet");
  const cells = data.facts.map(([name]) => {
    const row = add(byId("facts"), "div");
    add(row, "dt", name).title = name;
    return add(row, "dd");
  });
  return (moment) => cells.forEach((cell, index) => {
    const value = data.facts[index][1][moment];
    [cell.textContent, cell.title] = [format(value), value ?? ""];
  });
}
