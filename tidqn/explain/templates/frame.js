// The frame and its boxes. Returns a function that shows a moment.
function makeFrame() {
  const canvas = byId("frame");
  if (!canvas) return () => {};
  const KEPT_SHEETS = 24;
  const BOX_COLOURS = ["#ffffff", "#ffe600", "#00ffd0", "#ff7bf2", "#ff9d2e", "#7dff5a", "#ff4d4d", "#8fc7ff"];
  const { width, height, sourceWidth, frames } = Object.fromEntries(Object.entries(canvas.dataset).map(([key, text]) => [key, Number(text)]));
  const zoom = Math.max(1, Math.floor(640 / Math.max(width, height)));
  [canvas.width, canvas.height] = [width * zoom, height * zoom];
  const context = canvas.getContext("2d");
  context.imageSmoothingEnabled = false;
  context.lineWidth = 2;

  const kinds = [...new Set(data.boxes.flatMap((found) => found.map(([kind]) => kind)))];
  const colourOf = (kind) => BOX_COLOURS[kinds.indexOf(kind) % BOX_COLOURS.length];
  for (const kind of kinds) addKey(byId("kinds"), kind, colourOf(kind));
  byId("boxes-switch").hidden = !kinds.length;

  const scripts = document.querySelectorAll(".sheet");
  const decoded = new Map();
  function sheet(index) {
    const bitmap = decoded.get(index) ?? createImageBitmap(embedded(scripts[index]));
    decoded.delete(index);
    decoded.set(index, bitmap);
    if (decoded.size > KEPT_SHEETS) {
      const [oldest, unused] = decoded.entries().next().value;
      decoded.delete(oldest);
      unused.then((picture) => picture.close());
    }
    return bitmap;
  }

  function paint(picture, moment) {
    context.drawImage(picture, 0, (moment % frames) * height, width, height, 0, 0, canvas.width, canvas.height);
    for (const [kind, boxes] of byId("boxes").checked ? data.boxes[moment] ?? [] : []) {
      context.strokeStyle = colourOf(kind);
      for (const box of boxes) context.strokeRect(...box.map((length) => (length * canvas.width) / sourceWidth));
    }
    canvas.dataset.moment = moment;
  }

  // One sheet is decoded at a time, and then the newest wish is served, so a fast drag builds no queue.
  let wanted = 0;
  let busy = false;
  async function show(moment) {
    wanted = moment;
    if (busy) return;
    busy = true;
    try {
      do {
        moment = wanted;
        paint(await sheet(Math.floor(moment / frames)), moment);
      } while (moment !== wanted);
    } finally {
      busy = false;
    }
  }
  byId("boxes").addEventListener("change", () => show(wanted));
  return show;
}
