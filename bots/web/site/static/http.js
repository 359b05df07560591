// Talks to the server.

const SILENCE_MS = 60_000;

export const find = (selector, within = document) => within.querySelector(selector);
export const findAll = (selector, within = document) => [...within.querySelectorAll(selector)];
export const texts = Object.assign({}, ...findAll("[data-texts]").map((each) => JSON.parse(each.dataset.texts)));
export const parse = (html) => new DOMParser().parseFromString(html, "text/html");
export const newId = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

// A page has a cookie and a token. A frame on another site has a secret instead.
export const session = { who: document.body.dataset.who, token: document.body.dataset.token, secret: "" };

export function headers() {
  return session.secret ? { "Inglenook-Session": session.secret } : { "Inglenook-Token": session.token };
}

// Never throws. The status is 0 if the server was not reached. `fetch` cannot report an upload's progress.
export function post(url, body, onProgress) {
  const request = new XMLHttpRequest();
  let watchdog;
  request.open("POST", url);
  for (const header of Object.entries(headers())) request.setRequestHeader(...header);
  const hasFiles = [...body.values()].some((value) => value instanceof File && value.name);
  const expectProgress = () => {
    clearTimeout(watchdog);
    watchdog = setTimeout(() => request.abort(), SILENCE_MS);
  };
  request.upload.onloadstart = expectProgress;
  request.upload.onprogress = (event) => {
    expectProgress();
    if (hasFiles) onProgress?.(event.loaded / event.total);
  };
  request.upload.onloadend = () => clearTimeout(watchdog);
  return new Promise((resolve) => {
    request.onloadend = () => resolve({ status: request.status, text: request.responseText });
    request.send(hasFiles ? body : new URLSearchParams([...body].filter(([, value]) => !(value instanceof File))));
  });
}

export const mayPass = (status) => status === 0 || status === 429 || status >= 500;

// Returns the server's own words. A proxy's error page has none that would help.
export function problemIn(html) {
  return find("#problem", parse(html))?.textContent ?? texts.unsent;
}

// Shows what keeps the page from following changes. An empty text hides it.
export function showTrouble(text) {
  if (find("#trouble").textContent !== text) find("#trouble").textContent = text;
}
