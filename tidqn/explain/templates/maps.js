// Scatter plots of sampled states, coloured by the task that led at each.
function makeMaps(jump) {
  document.querySelectorAll(".maps").forEach((section, number) => {
    const { moments, points } = data.maps[number];
    const tasks = moments.map((moment) => data.leading[moment]);
    for (const task of [...new Set(tasks)].sort((a, b) => a - b)) {
      addKey(section.querySelector(".legend"), data.tasks[task]?.name ?? "no task", taskColour(task));
    }
    section.querySelectorAll("canvas").forEach((canvas, layer) => {
      const MARGIN = 16;
      const [xs, ys] = [0, 1].map((axis) => {
        const values = points[layer].map((point) => point[axis]);
        const [low, high] = [Math.min(...values), Math.max(...values)];
        return values.map((value) => MARGIN + (high > low ? (value - low) / (high - low) : 0.5) * (canvas.width - 2 * MARGIN));
      });
      const context = canvas.getContext("2d");
      tasks.forEach((task, index) => {
        context.fillStyle = `${taskColour(task)}cc`;
        context.beginPath();
        context.arc(xs[index], ys[index], 6, 0, 2 * Math.PI);
        context.fill();
      });
      canvas.addEventListener("click", ({ offsetX, offsetY }) => {
        const scale = canvas.width / canvas.clientWidth;
        const distances = xs.map((x, index) => Math.hypot(x - offsetX * scale, ys[index] - offsetY * scale));
        jump(moments[distances.indexOf(Math.min(...distances))]);
      });
    });
  });
}
