// Sends what a person writes or presses, in order. A message stays in this browser until it has arrived.
import { connect, goToEnd, lastId } from "./feed.js";
import { find, mayPass, newId, post, problemIn, session, texts } from "./http.js";
import * as storage from "./storage.js";

const LONGEST_PAUSE_MS = 10_000;
const FRESH_MS = 10 * 60_000; // An older message goes back into the box, and is not sent unasked.
const chat = find("#chat");
const arrived = new Map(); // The bubbles of sent messages, with the id of the item that replaces each.
const keyOf = (once) => `outbox ${session.who} ${chat.dataset.at} ${once}`;
let queue = Promise.resolve();
let filesWaiting = 0;
let tryNow = () => {};

async function becomeGuest() {
  const body = new FormData();
  body.set("time_zone", Intl.DateTimeFormat().resolvedOptions().timeZone ?? "");
  if ("embedded" in chat.dataset) body.set("is_embedded", "yes");
  const answer = await post(`/a/${chat.dataset.slug}/guest`, body);
  if (answer.status === 200) {
    Object.assign(session, JSON.parse(answer.text));
    if (session.secret) storage.saveSecret(session.secret);
  }
  return answer;
}

export function hasSession() {
  if ("embedded" in chat.dataset) session.secret = storage.loadSecret();
  return Boolean(session.secret || session.token);
}

export function dropSession() {
  session.secret = session.token = "";
  if ("embedded" in chat.dataset) storage.saveSecret("");
}

async function attempt(body, onProgress) {
  const entry = hasSession() ? null : await becomeGuest();
  if (entry && entry.status !== 200) return entry;
  connect();
  const answer = await post(`${chat.dataset.at}/messages`, body, onProgress);
  if (answer.status !== 401 || entry || session.who !== "guest") return answer;
  dropSession(); // The guest has been erased, and starts afresh.
  return attempt(body, onProgress);
}

async function deliver(body, bubble) {
  const onProgress = (share) => Object.assign(find("progress", bubble), { hidden: false, value: share });
  for (let tries = 1; ; tries++) {
    const answer = await attempt(body, onProgress);
    if (!mayPass(answer.status)) return answer;
    find(".state span", bubble).textContent = texts.waiting;
    find(".state button", bubble).hidden = false;
    await new Promise((resolve) => setTimeout((tryNow = resolve), Math.min(LONGEST_PAUSE_MS, 500 * 2 ** tries)));
  }
}

function showBubble(text) {
  const bubble = find("#outgoing").content.firstElementChild.cloneNode(true);
  find(".typed", bubble).textContent = text;
  find(".state span", bubble).textContent = texts.sending;
  find(".state button", bubble).addEventListener("click", () => tryNow());
  if (text) {
    find("#outbox").append(bubble);
    goToEnd();
  }
  return bubble;
}

function removeArrived() {
  for (const [bubble, id] of arrived) {
    if (id > lastId()) continue;
    bubble.remove();
    arrived.delete(bubble);
  }
}

// Returns the reason if the server refuses it, and otherwise "". `typed` is what the box had.
export function send({ fields, shown, typed = "", files = [], once = newId(), at = Date.now() }) {
  const key = keyOf(once);
  if (typed) storage.save(key, { fields, shown, typed, once, at, hadFiles: files.length > 0 });
  const body = new FormData();
  for (const field of [...fields, ["once", once], ...files.map((file) => ["file", file])]) body.append(...field);
  const bubble = showBubble(shown);
  filesWaiting += files.length;
  queue = queue.then(async () => {
    const { status, text } = await deliver(body, bubble);
    const { id = 0, then } = status === 200 ? JSON.parse(text) : {};
    filesWaiting -= files.length;
    storage.remove(key);
    arrived.set(bubble, id);
    removeArrived();
    if (then) location.assign(then);
    return status === 200 ? "" : problemIn(text);
  });
  return queue;
}

// Sends what an earlier page left unsent. `giveBack` gets what cannot be sent.
export function resume(giveBack) {
  const left = storage.keysThatBegin(keyOf("")).map(storage.load).sort((a, b) => a.at - b.at);
  for (const message of left) {
    if (message.hadFiles || Date.now() - message.at > FRESH_MS) {
      giveBack(message.typed, message.hadFiles ? texts.attachAgain : texts.unsent);
      storage.remove(keyOf(message.once));
    } else send(message).then((problem) => problem && giveBack(message.typed, problem));
  }
}

chat.addEventListener("updated", removeArrived);
addEventListener("online", () => tryNow());
addEventListener("beforeunload", (event) => filesWaiting && event.preventDefault());
