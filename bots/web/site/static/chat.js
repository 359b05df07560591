// A chat's box, buttons and menu.
import * as drafts from "./drafts.js";
import * as feed from "./feed.js";
import { showProblem, showToast } from "./forms.js";
import { find, findAll, headers, post, problemIn, session, showTrouble, texts } from "./http.js";
import { refresh } from "./live.js";
import * as outbox from "./outbox.js";
import * as storage from "./storage.js";

const chat = find("#chat");
const composer = find("#composer");
const box = find("textarea", composer);
const isEmbedded = "embedded" in chat.dataset;
let files = [];
let wasBusy = null;

function showFiles() {
  find("#attached").replaceChildren(...files.map((file) => {
    const item = find("#attachment").content.cloneNode(true);
    find("span", item).textContent = file.name;
    find("button", item).addEventListener("click", () => {
      files = files.filter((other) => other !== file);
      showFiles();
      box.focus();
    });
    return item;
  }));
}

function attach(chosen) {
  const fits = [...files, ...chosen].reduce((sum, file) => sum + file.size, 0) <= composer.dataset.largest;
  showProblem(composer, fits ? "" : texts.tooLarge);
  if (fits) files.push(...chosen);
  showFiles();
}

function write(text) {
  box.value = text;
  drafts.markTyped(box);
}

function giveBack(text, problem, itsFiles = []) {
  write([text, box.value].filter(Boolean).join("\n"));
  attach(itsFiles);
  showProblem(composer, problem);
}

async function sendTyped() {
  const [typed, itsFiles] = [box.value.trim(), files];
  if (!typed && !files.length) return;
  const asked = !files.length && !typed.startsWith("/") && find("#messages > :last-child form.asks:not([data-dirty])");
  const secret = asked && find("[type=password]", asked);
  if (secret && !/\s/.test(typed)) {
    secret.value = typed; // From there it is sent, and neither shown nor stored.
    write("");
    return asked.requestSubmit();
  }
  // If the last message has just asked something, this is its answer.
  const question = asked && !secret && !find("[data-old]", asked.closest("article")) && asked;
  const shown = [typed, ...files.map((file) => file.name)].filter(Boolean).join("\n");
  const sending = outbox.send({ fields: question ? answerTo(question, typed) : [["text", typed]], shown, typed, files });
  files = [];
  showFiles();
  write("");
  showProblem(composer, "");
  const problem = await sending;
  if (problem) giveBack(typed, problem, itsFiles);
}

function answerTo(question, typed) {
  const fields = new FormData(question);
  fields.set(find("textarea", question).name, typed);
  return [...fields];
}

async function sendPress(form, button) {
  if (form.ariaBusy) return;
  const isRating = form.matches(".rating");
  const label = button?.textContent.trim() ?? "";
  const sent = drafts.valuesOf(form);
  if (isRating) for (const each of form.elements) each.ariaPressed = each === button;
  form.ariaBusy = "true";
  find("#menu:popover-open")?.hidePopover();
  if (!isRating && form.contains(document.activeElement)) find("#scroller").focus({ preventScroll: true });
  const problem = await outbox.send({ fields: [...new FormData(form, button), ["label", label]], shown: isRating ? "" : label });
  form.ariaBusy = null;
  showProblem(form, problem);
  if (problem) return;
  drafts.forget(form, sent);
  form.closest("details")?.removeAttribute("open");
  for (const control of findAll("[type=password], .asks textarea", form)) control.value = "";
}

// This runs before the handler of other forms.
document.addEventListener("submit", (event) => {
  if (event.target.getAttribute("action") !== composer.getAttribute("action")) return;
  event.preventDefault();
  if (event.target === composer) sendTyped();
  else sendPress(event.target, event.submitter);
}, { capture: true });

box.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  composer.requestSubmit();
});

// Pressing Send would otherwise close a phone's keyboard.
find(".primary", composer).addEventListener("mousedown", (event) => event.preventDefault());

find("[type=file]", composer).addEventListener("change", ({ target }) => {
  attach(target.files);
  target.value = "";
});
box.addEventListener("paste", ({ clipboardData }) => clipboardData.getData("text") || attach(clipboardData.files));
chat.addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
chat.addEventListener("drop", (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  attach(event.dataTransfer.files);
});

find("#stop").addEventListener("click", async () => {
  box.focus();
  const { status, text } = await post(`${chat.dataset.at}/stop`, new FormData());
  if (status !== 200) showToast(problemIn(text));
});

// A link cannot carry the frame's secret, so its file is fetched first.
chat.addEventListener("click", async (event) => {
  const link = event.target.closest("a[download]");
  if (!link || !session.secret) return;
  event.preventDefault();
  const response = await fetch(link.href, { headers: headers() }).catch(() => null);
  if (!response?.ok) return showToast(problemIn((await response?.text()) ?? ""));
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download: link.download }).click();
});

// A turn may have changed the agent's page, or built a version.
chat.addEventListener("updated", ({ detail: { isBusy, hasNews } }) => {
  const hasChanged = wasBusy !== null && !isBusy && (wasBusy || hasNews);
  if (hasChanged && find("[data-follows-chat]")) refresh();
  wasBusy = isBusy;
});

chat.addEventListener("ended", ({ detail: reason }) => {
  if (reason === "closed") return showTrouble(texts.closed);
  if (reason === "erased") {
    storage.clear();
    if (!isEmbedded) return location.assign(`/erased?agent=${chat.dataset.slug}`);
    showToast(texts.erased);
  }
  if (session.who !== "guest") return showTrouble(texts.signedOut);
  outbox.dropSession();
  feed.empty();
});

// A browser allows only a few connections to one site, so a hidden tab gives its own up.
function follow() {
  if (document.hidden) feed.disconnect();
  else if (outbox.hasSession()) feed.connect();
}

document.addEventListener("visibilitychange", follow);
addEventListener("online", follow);
addEventListener("storage", follow);
follow();
outbox.resume(giveBack);

if (isEmbedded) {
  const hide = () => parent.postMessage("inglenook: close", "*");
  chat.addEventListener("updated", ({ detail }) => detail.hasNews && parent.postMessage("inglenook: news", "*"));
  find("#hide").addEventListener("click", hide);
  document.addEventListener("keydown", (event) => event.key === "Escape" && !find(":popover-open") && hide());
  addEventListener("focus", () => document.activeElement === document.body && box.focus());
}
if (matchMedia("(pointer: fine)").matches) box.focus();
