// Shows a chat's messages as the server pushes them, and reconnects by itself.
import { restore } from "./drafts.js";
import { find, findAll, headers, mayPass, parse, problemIn, showTrouble, texts } from "./http.js";
import { morph } from "./morph.js";

const SILENCE_MS = 60_000; // The server sends something every 25 seconds.
const LONGEST_PAUSE_MS = 10_000;
const NEAR_PX = 40;
const ANSWER_MS = 15 * 60_000; // An older question is answered in its own form, and not in the box.
const NEW_TIME_MS = 30 * 60_000;
const chat = find("#chat");
const [scroller, messages, preview, earlier] = ["#scroller", "#messages", "#preview", "#earlier"].map((id) => find(id));
const times = new Intl.DateTimeFormat(document.documentElement.lang, { dateStyle: "medium", timeStyle: "short", hourCycle: "h23" });
let connection = null;
let retryTimer;
let failures = 0;
let isAtEnd = true;
let lastTop = 0;

const idOf = (node) => Number(node.dataset.item);
export const lastId = () => (messages.lastElementChild ? idOf(messages.lastElementChild) : 0);
const tell = (type, detail) => chat.dispatchEvent(new CustomEvent(type, { detail }));

export function goToEnd() {
  isAtEnd = true;
  scroller.scrollTop = scroller.scrollHeight;
  lastTop = scroller.scrollTop;
  find("#to-end").hidden = true;
}

function place({ id, html }) {
  const fresh = parse(html).body.firstElementChild;
  fresh.dataset.item = id;
  const later = [...messages.children].find((node) => idOf(node) >= id);
  if (later && idOf(later) === id) morph(later, fresh);
  else messages.insertBefore(fresh, later ?? null);
}

function settle() {
  let previous = 0;
  for (const time of findAll("time", messages)) {
    const at = new Date(time.dateTime);
    time.hidden = at - previous < NEW_TIME_MS;
    time.toggleAttribute("data-old", Date.now() - at > ANSWER_MS);
    time.textContent ||= times.format(at);
    previous = at;
  }
  find("#welcome").hidden = !earlier.hidden;
  restore();
}

function update({ items, ids, has_more: hasMore, is_busy: isBusy, has_preview: hasPreview }) {
  const known = [...messages.children].filter((node) => !node.matches(".secret")); // A secret is sent only once.
  // After a long absence, the older messages here no longer join up with the latest.
  const joinsUp = hasMore && known.some((node) => idOf(node) <= ids[0]) && known.some((node) => ids.includes(idOf(node)));
  if (!joinsUp) earlier.hidden = !hasMore;
  for (const node of known) if (!ids.includes(idOf(node)) && !(joinsUp && idOf(node) < ids[0])) node.remove();
  items.forEach(place);
  if (!hasPreview) preview.firstElementChild.replaceChildren();
  // The turn is over only a moment after its answer is here.
  preview.hidden = !isBusy || (!hasPreview && items.length > 0 && !messages.lastElementChild.matches(".own"));
  find("#stop").hidden = !isBusy;
  settle();
  tell("updated", { isBusy, hasNews: items.length > 0 });
}

function receive(data) {
  if (data.ended) {
    disconnect();
    tell("ended", data.ended);
  } else if (data.ids) update(data);
  else {
    preview.hidden = find("#stop").hidden = false;
    morph(preview.firstElementChild, parse(`<div class="bubble">${data.preview}</div>`).body.firstElementChild);
  }
}

async function listen(mine) {
  let watchdog = setTimeout(() => mine.abort(), SILENCE_MS);
  try {
    const response = await fetch(`${chat.dataset.at}/stream`, { headers: headers(), signal: mine.signal });
    if (!response.ok && !mayPass(response.status)) {
      disconnect();
      return response.status === 401 ? tell("ended", "signed out") : showTrouble(problemIn(await response.text()));
    }
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = "", part; response.ok && !(part = await reader.read()).done; ) {
      clearTimeout(watchdog);
      watchdog = setTimeout(() => mine.abort(), SILENCE_MS);
      failures = 0;
      showTrouble("");
      const events = (rest + part.value).split("\n\n");
      rest = events.pop();
      for (const event of events) if (event.startsWith("data: ")) receive(JSON.parse(event.slice(6)));
    }
  } finally {
    clearTimeout(watchdog);
  }
}

export function disconnect() {
  clearTimeout(retryTimer);
  connection?.abort();
  connection = null;
}

export async function connect() {
  if (connection || document.hidden) return;
  clearTimeout(retryTimer);
  const mine = (connection = new AbortController());
  await listen(mine).catch(() => {});
  if (connection !== mine) return;
  connection = null;
  if (++failures > 1) showTrouble(texts.offline);
  retryTimer = setTimeout(connect, Math.min(LONGEST_PAUSE_MS, 250 * 2 ** failures) * (0.5 + Math.random() / 2));
}

export function empty() {
  update({ items: [], ids: [] });
}

async function loadEarlier() {
  if (earlier.hidden || earlier.ariaBusy) return;
  earlier.ariaBusy = "true";
  const address = `${chat.dataset.at}/history?before=${idOf(messages.firstElementChild)}`;
  const page = await fetch(address, { headers: headers() }).then((response) => response.json()).catch(() => null);
  earlier.ariaBusy = null;
  if (!page) return;
  const fromEnd = scroller.scrollHeight - scroller.scrollTop;
  if (!page.has_more && document.activeElement === earlier) scroller.focus();
  page.items.forEach(place);
  earlier.hidden = !page.has_more;
  settle();
  scroller.scrollTop = scroller.scrollHeight - fromEnd;
}

scroller.addEventListener("scroll", () => {
  const below = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight;
  // Any move up counts, however small: a growing answer must not pull the reader back.
  if (scroller.scrollTop < lastTop) isAtEnd = below < 2;
  else isAtEnd ||= below < NEAR_PX;
  lastTop = scroller.scrollTop;
  find("#to-end").hidden = isAtEnd;
  if (scroller.scrollTop < NEAR_PX) loadEarlier();
});
earlier.addEventListener("click", loadEarlier);
setInterval(settle, 60_000);
find("#to-end").addEventListener("click", () => {
  goToEnd();
  scroller.focus();
});
const sizes = new ResizeObserver(() => isAtEnd && goToEnd());
[scroller, find("#thread")].forEach((part) => sizes.observe(part));
