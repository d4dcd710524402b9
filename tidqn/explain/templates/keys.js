// Shortcuts, which work while any of the player is in view. `run` takes the id of a button.
function listenToKeys(run) {
  function commandOf({ key, shiftKey, target }) {
    if (key.toLowerCase() === "p" || (key === " " && target.id === "scrubber")) return "play";
    return { ArrowLeft: shiftKey ? "previous-event" : "back", ArrowRight: shiftKey ? "next-event" : "forward" }[key];
  }

  addEventListener("keydown", (event) => {
    const { top, bottom } = byId("player").getBoundingClientRect();
    const id = bottom > 0 && top < innerHeight && commandOf(event);
    if (!id || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    run(id);
  });
}
