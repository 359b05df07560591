// The script of every page but the chats: it follows changes, and has the pages' small helps.
import { showProblem, showToast } from "./forms.js";
import { find } from "./http.js";
import { isReading, refresh } from "./live.js";

const FOLLOWING_MS = 2000;

function follow() {
  if (!document.hidden && !isReading()) refresh();
}

setInterval(follow, FOLLOWING_MS);
document.addEventListener("visibilitychange", follow);

document.addEventListener("change", ({ target }) => {
  if (!target.matches("[type=file][data-submits]") || !target.files.length) return;
  const size = [...target.files].reduce((sum, file) => sum + file.size, 0);
  if (size <= target.dataset.largest) return target.form.requestSubmit();
  target.value = "";
  showProblem(target.form, target.dataset.tooLarge);
});

document.addEventListener("click", async ({ target }) => {
  if (!target.matches("[data-copies]")) return;
  const text = target.previousElementSibling;
  getSelection().selectAllChildren(text); // Without HTTPS there is no clipboard to write to.
  await navigator.clipboard?.writeText(text.textContent).then(() => showToast(target.dataset.copies));
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && !find("dialog[open], :popover-open")) find("[data-closes]")?.click();
});
