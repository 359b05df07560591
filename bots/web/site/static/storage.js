// Keeps small values in this browser. If the browser forbids that, they last until the page closes.

const PREFIX = "inglenook ";
const inMemory = new Map();

function attempt(use) {
  try {
    return use(localStorage);
  } catch {
    return undefined;
  }
}

export function load(key) {
  return inMemory.get(key) ?? attempt((storage) => JSON.parse(storage.getItem(PREFIX + key))) ?? null;
}

export function save(key, value) {
  const isSaved = attempt((storage) => (storage.setItem(PREFIX + key, JSON.stringify(value)), true));
  if (isSaved) inMemory.delete(key);
  else inMemory.set(key, value);
}

export function remove(key) {
  inMemory.delete(key);
  attempt((storage) => storage.removeItem(PREFIX + key));
}

export function keysThatBegin(start) {
  const stored = (attempt(Object.keys) ?? []).filter((key) => key.startsWith(PREFIX + start));
  return stored.map((key) => key.slice(PREFIX.length));
}

export function clear() {
  inMemory.clear();
  keysThatBegin("").forEach(remove);
}

// A frame keeps its guest's secret in two ways, because a browser may forbid either.
// Both belong to the frame on this one site, and that site can read neither.
export function saveSecret(secret) {
  save("secret", secret);
  const seconds = secret ? 400 * 86_400 : 0;
  document.cookie = `inglenook_frame=${secret}; Max-Age=${seconds}; Path=${location.pathname}; SameSite=None; Secure; Partitioned`;
}

export const loadSecret = () => load("secret") || document.cookie.match(/inglenook_frame=([^;]+)/)?.[1] || "";
