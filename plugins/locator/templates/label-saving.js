// The labelling page's line to its server: requests, and the changes that the server has yet to confirm.
//
// A change says how a frame is to be, and has an id that the server acts on once. So it can be sent again and
// again, and a copy that arrives late does nothing. Changes go one at a time, in order. One leaves the queue only
// when the server confirms it, or when the server has refused it and the user drops it.

const MILLISECONDS = { toStall: 1500, toGiveUp: 15000, toResend: 3000 };
const MOST_UNDOS = 1000;

export async function ask(query, onStall, change) {
  const abort = new AbortController();
  const timers = [setTimeout(onStall, MILLISECONDS.toStall), setTimeout(() => abort.abort(), MILLISECONDS.toGiveUp)];
  const post = change && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(change) };
  try {
    const response = await fetch(`frame?${new URLSearchParams(query)}`, { ...post, signal: abort.signal });
    // Such a failure says nothing of whether an earlier copy was saved.
    if (change && response.status >= 500) return { lost: true };
    const answer = await response.json();
    if (answer.frame?.image) await decode(answer.frame);
    return answer;
  } catch {
    return { lost: true };
  } finally {
    timers.forEach(clearTimeout);
  }
}

async function decode(frame) {
  const image = new Image();
  await new Promise((onload, onerror) => Object.assign(image, { onload, onerror, src: frame.image }));
  Object.assign(frame, { width: image.naturalWidth, height: image.naturalHeight });
}

export class Changes {
  // Both lists outlive a reload. An undo is a change too, kept until it is asked for.
  unsaved = JSON.parse(sessionStorage.getItem("unsaved") ?? "[]");
  undos = JSON.parse(sessionStorage.getItem("undos") ?? "[]");
  // What holds up the first change: `stalled`, `lost`, or the server's refusal, which has an `error`.
  trouble = null;
  #sending = false;
  #timer;

  // `tell` is called whenever any of the above changes, with the server's answer if there was one.
  constructor(tell) {
    this.tell = tell;
  }

  // A frame as it will be once all is saved.
  ahead(frame) {
    const last = this.unsaved.findLast((change) => change.file_name === frame.file_name);
    return last ? { ...frame, labels: last.labels, source: last.source, cells: last.cells } : frame;
  }

  save(frame, labels) {
    const { file_name, version, ...before } = this.ahead(frame);
    const id = crypto.randomUUID();
    this.undos.push({ of: id, file_name, version, labels: before.labels, source: before.source, cells: before.cells });
    this.undos = this.undos.slice(-MOST_UNDOS);
    this.#add({ id, file_name, version, labels, source: "manual" });
  }

  undo() {
    const change = this.undos.pop();
    this.#add({ ...change, id: crypto.randomUUID() });
    return change.file_name;
  }

  retry() {
    const [change] = this.unsaved;
    const { error, conflict, frame } = this.trouble;
    // A refusal is final for its id.
    if (error) {
      change.refusals = (change.refusals ?? 0) + 1;
      this.trouble = null;
    }
    if (conflict) this.#rebase(change, frame.version);
    this.#store();
    this.send();
  }

  // Later changes of the same frame were made on top of the refused one, so they go with it.
  drop() {
    const dropped = this.unsaved.filter((change) => change.file_name === this.unsaved[0].file_name);
    this.unsaved = this.unsaved.filter((change) => !dropped.includes(change));
    this.undos = this.undos.filter((undo) => !dropped.some((change) => change.id === undo.of));
    this.trouble = null;
    this.#store();
    this.send();
  }

  async send() {
    if (this.#sending) return;
    clearTimeout(this.#timer);
    this.#sending = true;
    const onStall = () => {
      this.trouble ??= { stalled: true };
      this.tell();
    };
    while (this.unsaved.length && !this.trouble?.error) {
      const [change] = this.unsaved;
      const answer = await ask({}, onStall, { ...change, id: `${change.id}/${change.refusals ?? 0}` });
      this.trouble = answer.saved ? null : answer;
      if (answer.saved) this.#rebase(this.unsaved.shift(), answer.saved);
      this.#store(answer);
      if (answer.lost) {
        this.#timer = setTimeout(() => this.send(), MILLISECONDS.toResend);
        break;
      }
    }
    this.#sending = false;
  }

  #add(change) {
    this.unsaved.push(change);
    this.#store();
    this.send();
  }

  // What was to follow one version of a frame now follows the next.
  #rebase({ file_name, version }, next) {
    for (const other of [...this.unsaved, ...this.undos]) {
      if (other.file_name === file_name && other.version === version) other.version = next;
    }
  }

  #store(answer) {
    sessionStorage.setItem("unsaved", JSON.stringify(this.unsaved));
    sessionStorage.setItem("undos", JSON.stringify(this.undos));
    this.tell(answer);
  }
}
