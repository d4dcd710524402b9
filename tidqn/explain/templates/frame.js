// The frame and its boxes. Returns a function that shows a moment.
function makeFrame() {
  const canvas = byId("frame");
  if (!canvas) return () => {};
  const KEPT_SHEETS = 24;
  const BOX_COLOURS = ["#ffffff", "#ffe600", "#00ffd0", "#ff7bf2", "#ff9d2e", "#7dff5a", "#ff4d4d", "#8fc7ff"];
  const SIDE = 640;
  const sheets = [...document.querySelectorAll(".sheet")].map((script) => {
    const numbers = Object.entries(script.dataset).map(([key, text]) => [key, Number(text)]);
    return { script, ...Object.fromEntries(numbers) };
  });
  const gaps = new Map(data.gaps);
  // Frames may differ in size. All are drawn at one scale, on a canvas that holds the largest.
  const [width, height] = ["width", "height"].map((side) => sheets.reduce((most, one) => Math.max(most, one[side]), 1));
  const room = SIDE / Math.max(width, height);
  const zoom = Math.floor(room) || room;
  [canvas.width, canvas.height] = [Math.ceil(width * zoom), Math.ceil(height * zoom)];
  const context = canvas.getContext("2d");
  context.imageSmoothingEnabled = false;

  const kinds = [...new Set(data.boxes.flatMap((found) => found.map(([kind]) => kind)))];
  const colourOf = (kind) => BOX_COLOURS[kinds.indexOf(kind) % BOX_COLOURS.length];
  for (const kind of kinds) addKey(byId("kinds"), kind, colourOf(kind));
  const marked = data.marks.some((marks) => marks.length);
  if (marked) add(byId("kinds"), "span", "cause of a mask, with its number", "key cause");
  byId("boxes-switch").hidden = !kinds.length && !marked;

  const decoded = new Map();
  function decode(sheet) {
    const bitmap = decoded.get(sheet) ?? createImageBitmap(embedded(sheet.script));
    decoded.delete(sheet);
    decoded.set(sheet, bitmap);
    if (decoded.size > KEPT_SHEETS) {
      const [oldest, unused] = decoded.entries().next().value;
      decoded.delete(oldest);
      unused.then((picture) => picture.close());
    }
    return bitmap;
  }

  // What caused a mask gets a ring, and the number that the mask has beside the actions.
  function mark(moment) {
    const [GAP, FONT] = [8, 28];
    const bans = acts(moment) ? data.bans[data.bansAt[moment]] : [];
    const marks = new Map(data.marks[moment]);
    context.font = `bold ${FONT}px system-ui, sans-serif`;
    context.lineJoin = "round";
    bans.forEach((ban, index) => {
      for (const [x, y, w, h] of (marks.get(ban.by) ?? []).map((box) => box.map((length) => length * zoom))) {
        const ring = new Path2D();
        ring.roundRect(x - GAP, y - GAP, w + 2 * GAP, h + 2 * GAP, GAP);
        const label = [index + 1, Math.min(Math.max(x, 0), canvas.width - FONT), y > FONT + 2 * GAP ? y - 2 * GAP : y + h + GAP + FONT];
        // White under red shows on any background.
        [context.strokeStyle, context.lineWidth] = ["white", 8];
        context.stroke(ring);
        context.strokeText(...label);
        [context.strokeStyle, context.fillStyle, context.lineWidth] = ["#b3261e", "#b3261e", 4];
        context.stroke(ring);
        context.fillText(...label);
      }
    });
    context.lineJoin = "miter";
  }

  async function paint(moment) {
    const sheet = gaps.has(moment) ? null : sheets[lastAtMost(sheets, moment, (one) => one.start)];
    const image = sheet && (await decode(sheet));
    context.clearRect(0, 0, canvas.width, canvas.height);
    if (image) {
      const rows = image.height / sheet.count;
      context.drawImage(image, 0, (moment - sheet.start) * rows, image.width, rows, 0, 0, sheet.width * zoom, sheet.height * zoom);
    }
    context.lineWidth = 2;
    for (const [kind, boxes] of byId("boxes").checked ? data.boxes[moment] : []) {
      context.strokeStyle = colourOf(kind);
      for (const box of boxes) context.strokeRect(...box.map((length) => length * zoom));
    }
    if (byId("boxes").checked) mark(moment);
    byId("gap").hidden = Boolean(image);
    byId("gap").textContent = image ? "" : `The environment has no frame for this step: ${gaps.get(moment)}.`;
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
        await paint(moment);
      } while (moment !== wanted);
    } finally {
      busy = false;
    }
  }
  byId("boxes").addEventListener("change", () => show(wanted));
  return show;
}
