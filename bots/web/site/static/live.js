// Reads the page again without a reload: to follow changes, and to go to another view of the same page.
import { restore } from "./drafts.js";
import { find, findAll, mayPass, parse, problemIn, showTrouble, texts } from "./http.js";
import { morph } from "./morph.js";

const PATIENCE_MS = 20_000;
let reading = null;
let tag = "";
let shownAt = location.href;

export const isReading = () => reading !== null;

// An answer that was asked for before a save would bring the old text back.
export function dropReading() {
  reading?.abort();
  reading = null;
  tag = "";
}

export async function refresh() {
  reading?.abort();
  const mine = (reading = new AbortController());
  const signal = AbortSignal.any([mine.signal, AbortSignal.timeout(PATIENCE_MS)]);
  const isNewView = shownAt !== location.href;
  const asked = { signal, headers: tag && !isNewView ? { "If-None-Match": tag } : {} };
  const response = await fetch(location.href, asked).catch(() => null);
  const html = await response?.text().catch(() => null);
  if (mine.signal.aborted) return;
  reading = null;
  const status = typeof html === "string" ? response.status : 0;
  if (status !== 200 && status !== 304) return showTrouble(mayPass(status) ? texts.offline : problemIn(html));
  showTrouble("");
  if (status === 200) show(parse(html), isNewView);
  tag = response.headers.get("ETag") ?? tag;
}

function show(fresh, isNewView) {
  const focused = document.activeElement;
  const hadFocus = findAll("#main [autofocus]");
  for (const part of ["#top", "#menu", "#main"]) {
    if (find(part, fresh)) morph(find(part), find(part, fresh), !isNewView);
  }
  document.title = fresh.title;
  const before = shownAt;
  shownAt = location.href;
  restore();
  const opened = findAll("#main [autofocus]").find((each) => !hadFocus.includes(each));
  if (isNewView && opened) opened.focus();
  else if (!focused.isConnected) {
    const opener = visibleLinkTo(before);
    (opener ?? find("#main")).focus({ preventScroll: !opener });
  }
}

// After something is closed, the keyboard goes on from the link that had opened it.
function visibleLinkTo(address) {
  return findAll("#main a").find((link) => link.href === address && link.checkVisibility());
}

export async function goTo(address) {
  const url = new URL(address, location.href);
  if (url.pathname !== location.pathname) return location.assign(url);
  if (url.href !== location.href) history.pushState(null, "", url);
  await refresh();
}

addEventListener("popstate", () => {
  if (new URL(shownAt).search !== location.search) refresh();
});
