// Shortcuts, wherever a key has no use of its own. `run` takes the id of a button.
function listenToKeys(run) {
  function scrollsSideways(element) {
    const scrolls = element === document.documentElement || /auto|scroll/.test(getComputedStyle(element).overflowX);
    return (scrolls && element.scrollWidth > element.clientWidth) || (element.parentElement && scrollsSideways(element.parentElement));
  }

  function commandOf({ key, shiftKey, target }) {
    if (target.matches("select")) return null;
    if (key.toLowerCase() === "p" || (key === " " && target.id === "scrubber")) return "play";
    if (scrollsSideways(target)) return null;
    return { ArrowLeft: shiftKey ? "previous-event" : "back", ArrowRight: shiftKey ? "next-event" : "forward" }[key];
  }

  addEventListener("keydown", (event) => {
    const { top, bottom } = byId("player").getBoundingClientRect();
    const id = bottom > 0 && top < innerHeight && commandOf(event);
    if (!id || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    run(id);
  });

  // Whoever picks from a menu with the pointer wants the arrows for steps next, and not for the menu.
  for (const menu of document.querySelectorAll(".controls select")) {
    let pointed = false;
    menu.addEventListener("pointerdown", () => (pointed = true));
    for (const type of ["keydown", "blur"]) menu.addEventListener(type, () => (pointed = false));
    menu.addEventListener("change", () => pointed && byId("scrubber").focus({ preventScroll: true }));
  }
}
