// Pans and zooms the flow. The browser's own scrolling does the panning, so keys and touch work too.
import "./pages.js";
import { find } from "./http.js";

const [SMALLEST, LARGEST] = [0.05, 2];
const READABLE = 0.85;
let zoom = 1;
let dragged = null;

const naturalSize = () => find("#drawing").viewBox.baseVal;

function resize() {
  const width = `${Math.round(naturalSize().width * zoom)}px`;
  if (find("#drawing").style.width !== width) find("#drawing").style.width = width;
}

// Zooms around a point of the screen, which is the middle of the flow's window unless it is given.
function zoomTo(wanted, x, y) {
  const [viewport, drawing] = [find("#viewport"), find("#drawing")];
  const frame = viewport.getBoundingClientRect();
  x ??= frame.x + frame.width / 2;
  y ??= frame.y + frame.height / 2;
  const before = drawing.getBoundingClientRect();
  zoom = Math.min(LARGEST, Math.max(SMALLEST, wanted));
  resize();
  const after = drawing.getBoundingClientRect();
  const ratio = after.width / before.width;
  viewport.scrollBy(after.x + (x - before.x) * ratio - x, after.y + (y - before.y) * ratio - y);
}

function zoomThatFits() {
  const viewport = find("#viewport");
  return Math.min(1, viewport.clientWidth / naturalSize().width, viewport.clientHeight / naturalSize().height);
}

document.addEventListener("click", ({ target }) => {
  const step = target.closest("[data-zoom]")?.dataset.zoom;
  if (step) zoomTo(step === "fit" ? zoomThatFits() : zoom * step);
});

document.addEventListener("wheel", (event) => {
  if (!(event.ctrlKey || event.metaKey) || !event.target.closest("#viewport")) return; // A pinch comes with Ctrl.
  event.preventDefault();
  zoomTo(zoom * Math.exp(-Math.sign(event.deltaY) * Math.min(Math.abs(event.deltaY), 20) / 100), event.x, event.y);
}, { passive: false });

document.addEventListener("pointerdown", (event) => {
  const viewport = event.target.closest("#viewport");
  if (event.pointerType !== "mouse" || event.button || !viewport || event.target.closest("a, button")) return;
  if (event.target === viewport && (event.offsetX > viewport.clientWidth || event.offsetY > viewport.clientHeight)) return; // On a scroll bar.
  viewport.setPointerCapture(event.pointerId);
  dragged = event;
});

document.addEventListener("pointermove", (event) => {
  if (!dragged) return;
  find("#viewport").scrollBy(dragged.x - event.x, dragged.y - event.y);
  dragged = event;
});

document.addEventListener("lostpointercapture", () => (dragged = null));

// The box that is open stays in sight when its form opens or the layout changes.
let placeOfOpenBox;
function showOpenBox() {
  if (find("#drawing")) resize();
  const box = find("#drawing [aria-current]")?.parentNode;
  const place = box && ["data-key", "x", "y"].map((name) => box.getAttribute(name)).join();
  if (place !== placeOfOpenBox) box?.scrollIntoView({ block: "nearest", inline: "nearest" });
  placeOfOpenBox = place;
}

new MutationObserver(showOpenBox).observe(find("#flow"), { subtree: true, childList: true, attributes: true });

if (find("#viewport")?.checkVisibility()) {
  zoomTo(Math.max(READABLE, zoomThatFits()));
  find("#drawing .start").scrollIntoView({ block: "end", inline: "center" });
  showOpenBox();
}
