// Posts forms without leaving the page. A form keeps its text until the server has accepted it.
import * as drafts from "./drafts.js";
import { find, findAll, mayPass, newId, parse, post, problemIn } from "./http.js";
import { dropReading, goTo, refresh } from "./live.js";

const AUTOSAVE_MS = 400;
const RETRY_MS = 3000;
const TOAST_MS = 6000;
const DOUBLE_TAP_MS = 600;
const dialog = find("#dialog");
const toast = find("#toast");
const onces = new WeakMap(); // With the same `once`, the server does a form's action only once.
const unsaved = new Set(); // The forms that save by themselves and have not done so yet.
let autosaving = Promise.resolve();
let autosaveTimer, toastTimer, lastTap;

export function showToast(...content) {
  toast.replaceChildren(...content);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => toast.replaceChildren(), TOAST_MS);
}

export function showProblem(form, text) {
  find(":scope > .problem[data-own]", form)?.remove();
  if (!text) return;
  if (!form.matches(".fields, .drop, #composer") && !dialog.contains(form)) return showToast(text);
  const problem = Object.assign(document.createElement("p"), { className: "problem typed", role: "alert", textContent: text });
  problem.dataset.own = "";
  form.insertBefore(problem, find(":scope > :is(.submit, .box)", form));
  problem.scrollIntoView({ block: "nearest" });
}

function showRefusal(form, html) {
  const renewed = JSON.parse(find("#problem", parse(html))?.dataset.renewed ?? "{}");
  for (const [name, value] of Object.entries(renewed)) find(`[name=${name}]`, form)?.setAttribute("value", value);
  drafts.store(form);
  showProblem(form, problemIn(html));
}

function showResult(form, result) {
  if ("needsReading" in result.dataset) {
    find(".cards", dialog).replaceChildren(...result.children);
    drafts.restore();
    if (!dialog.open) dialog.showModal();
    find(".cards", dialog).focus();
    return;
  }
  if (dialog.contains(form)) dialog.close();
  if (result.children.length) showToast(...result.children);
}

async function send(form, submitter) {
  const body = new FormData(form, submitter);
  const sent = drafts.valuesOf(form);
  const progress = find("progress", form);
  const savesItself = "autosave" in form.dataset;
  if (!onces.has(form)) onces.set(form, newId());
  body.set("once", onces.get(form));
  const { status, text } = await post(form.getAttribute("action"), body, (share) => Object.assign(progress, { hidden: false, value: share }));
  if (progress) progress.hidden = true;
  dropReading();
  const result = status === 200 && find("#result", parse(text));
  if (!result) {
    showRefusal(form, text);
    if (savesItself && mayPass(status)) saveSoon(form, RETRY_MS);
    return false;
  }
  onces.delete(form);
  showProblem(form, "");
  drafts.forget(form, sent);
  for (const input of findAll("[type=file]", form)) input.value = "";
  if (!savesItself) form.closest("details.folded")?.removeAttribute("open");
  showResult(form, result);
  await goTo(result.dataset.then || form.dataset.then || location.href);
  return true;
}

function saveSoon(form, delay) {
  unsaved.add(form);
  clearTimeout(autosaveTimer);
  autosaveTimer = setTimeout(saveNow, delay);
}

// Sends the edits that wait, and tells whether all of them are saved.
function saveNow() {
  autosaving = autosaving.then(async () => {
    let areSaved = true;
    for (const form of [...unsaved]) {
      unsaved.delete(form);
      areSaved = (await send(form)) && areSaved;
    }
    return areSaved;
  });
  return autosaving;
}

document.addEventListener("input", ({ target }) => {
  const form = target.closest("form[data-autosave]");
  if (form) saveSoon(form, target.matches("select") ? 0 : AUTOSAVE_MS);
});

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (event.defaultPrevented || form.getAttribute("method") !== "post") return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  if (await saveNow()) await send(form, event.submitter?.form === form ? event.submitter : null);
  form.ariaBusy = null;
});

document.addEventListener("reset", ({ target }) => {
  drafts.forget(target);
  showProblem(target, "");
  dropReading();
  refresh();
});

// A first tap may change the page, and the second would land on the button that took its place.
function isSecondTap(event) {
  if (!event.detail) return false; // It came from the keyboard.
  const isSameSpot = Math.hypot(event.x - lastTap?.x, event.y - lastTap?.y) < 5 && event.timeStamp - lastTap.timeStamp < DOUBLE_TAP_MS;
  if (!isSameSpot) lastTap = event;
  return event.detail > 1 || isSameSpot;
}

document.addEventListener("click", async (event) => {
  if (event.target.closest("form:not(#composer) button:not([type=button])") && isSecondTap(event)) event.preventDefault();
  const link = event.target.closest("#main a[href]:not([download], [target])");
  if (!link || link.pathname !== location.pathname || link.hash || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const address = link.href;
  if ("discards" in link.dataset) drafts.forget(link.closest("form"));
  if (!(await saveNow())) return;
  await goTo(address);
  if ("scrolls" in link.dataset) find("#content").scrollIntoView();
});

dialog.addEventListener("close", () => find(".cards", dialog).replaceChildren());
drafts.restore();
