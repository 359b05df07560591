// Makes a part of the page look like a fresh copy of it, but keeps focus, scrolling and typed text.
// What is marked `data-own` belongs to a script, and is left alone.
import { holdsTyping, isTyped } from "./drafts.js";

const SET_IN_THE_BROWSER = ["open", "style", "data-dirty", "aria-busy"];

// A form's own properties can be hidden by its fields' names, so this reads attributes.
const keyOf = (node) => `${node.nodeName} ${node.getAttribute?.("id") ?? node.dataset?.key ?? ""}`;
const isOwn = (node) => node.hasAttribute?.("data-own");

// With `keepsTyping`, a form that is being filled in stays even if the fresh copy lacks it.
export function morph(node, fresh, keepsTyping = true) {
  if (isOwn(node) || (node.name === "seen" && holdsTyping(node.form))) return;
  const { value, checked } = fresh;
  const typedValue = node.value;
  for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const wanted = fresh.getAttribute(name);
    if (SET_IN_THE_BROWSER.includes(name) || node.getAttribute(name) === wanted) continue;
    if (wanted === null) node.removeAttribute(name);
    else node.setAttribute(name, wanted);
  }
  morphChildren(node, fresh, keepsTyping);
  if (!node.matches("input:not([type=file]), textarea, select")) return;
  const wanted = isTyped(node) ? typedValue : value;
  if (node.value !== wanted) node.value = wanted;
  if (node.type === "checkbox" && !isTyped(node)) node.checked = checked;
}

function morphChildren(parent, fresh, keepsTyping) {
  const unmatched = new Map();
  for (const child of parent.children) unmatched.set(keyOf(child), [...(unmatched.get(keyOf(child)) ?? []), child]);
  const matches = new Map([...fresh.children].map((wanted) => [wanted, unmatched.get(keyOf(wanted))?.shift()]));
  const left = [...unmatched.values()].flat();
  const staying = left.filter((child) => isOwn(child) || (keepsTyping && holdsTyping(child)));
  for (const child of left) if (!staying.includes(child)) child.remove();
  let next = parent.firstChild;
  const takeNext = () => {
    const taken = next;
    next = next.nextSibling;
    return taken;
  };
  for (const wanted of [...fresh.childNodes]) {
    const child = matches.get(wanted);
    // An element stays in its place if it can, because moving it would take its focus.
    while (staying.includes(next) || (child && next instanceof Text)) {
      if (next instanceof Text) takeNext().remove();
      else takeNext();
    }
    if (child) morph(child, wanted, keepsTyping);
    if (wanted instanceof Text && next instanceof Text) {
      if (next.data !== wanted.data) next.data = wanted.data;
      takeNext();
    } else if (child === next) takeNext();
    else parent.insertBefore(child ?? wanted, next);
  }
  while (next) {
    const rest = takeNext();
    if (rest instanceof Text) rest.remove();
  }
}
