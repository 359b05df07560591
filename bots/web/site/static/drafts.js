// Knows what has been typed and is not saved yet, and keeps that through a reload.
import { find, findAll, session } from "./http.js";
import * as storage from "./storage.js";

const KEEP_MS = 30 * 86_400_000;
const typedIn = new WeakSet();
const restored = new WeakSet();

const valueOf = (control) => (control.type === "checkbox" ? control.checked : control.value);
const controlsOf = (node) => findAll("input, textarea, select", node);
const keyOf = (form) => `draft ${session.who} ${form.getAttribute("action")} ${form.dataset.draft}`;

export const isTyped = (control) => typedIn.has(control);
export const holdsTyping = (node) => node instanceof Element && controlsOf(node).some(isTyped);
export const valuesOf = (form) => new Map(controlsOf(form).map((control) => [control, valueOf(control)]));

export function markTyped(control) {
  if (control.value || control.defaultValue || control.options) typedIn.add(control);
  else typedIn.delete(control);
  store(control.form);
}

export function store(form) {
  const isDirty = holdsTyping(form);
  form.toggleAttribute("data-dirty", isDirty);
  if (!form.dataset.draft) return;
  // `seen` says which stored text the edits began from, so that a colleague's change is noticed.
  const isKept = (control) => control.name === "seen" || (isTyped(control) && !["password", "file"].includes(control.type));
  const values = controlsOf(form).filter(isKept).map((control) => [control.name, valueOf(control)]);
  if (isDirty && values.length) storage.save(keyOf(form), { at: Date.now(), values });
  else storage.remove(keyOf(form));
}

// Forgets a form's draft. With `sent`, it keeps whatever has been typed since those values were sent.
export function forget(form, sent) {
  for (const control of controlsOf(form)) {
    if (!sent || sent.get(control) === valueOf(control)) typedIn.delete(control);
  }
  store(form);
}

// Fills in the forms that have just appeared.
export function restore() {
  for (const form of findAll("form[data-draft]").filter((each) => !restored.has(each))) {
    restored.add(form);
    for (const [name, value] of storage.load(keyOf(form))?.values ?? []) {
      const control = find(`[name="${CSS.escape(name)}"]`, form);
      if (!control) continue;
      control[control.type === "checkbox" ? "checked" : "value"] = value;
      if (name !== "seen") typedIn.add(control);
    }
    if (!holdsTyping(form)) continue;
    form.closest("details")?.setAttribute("open", "");
    form.dispatchEvent(new Event("input", { bubbles: true }));
  }
}

document.addEventListener("input", ({ target }) => {
  if (target.form && target.name) markTyped(target);
  else if (target instanceof HTMLFormElement) target.toggleAttribute("data-dirty", true);
});

// On a slow network, someone can type before this script has arrived.
for (const control of findAll("form :is(input, textarea)[name]")) {
  if (control.type === "checkbox" ? control.checked !== control.defaultChecked : control.value !== control.defaultValue) markTyped(control);
}

for (const key of storage.keysThatBegin("draft ")) {
  if (Date.now() - storage.load(key)?.at > KEEP_MS) storage.remove(key);
}
