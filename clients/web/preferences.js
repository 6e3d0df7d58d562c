// What the link asks for, and what this browser remembers.

const PREFIX = "lanelife/page@1 ";

/** @param {string} name @param {"localStorage" | "sessionStorage"} storage */
export function recall(name, storage = "localStorage") {
  try {
    return window[storage].getItem(PREFIX + name);
  } catch {
    return null; // the user has forbidden storage
  }
}

/** Returns whether it was kept. @param {string} name @param {string} value @param {"localStorage" | "sessionStorage"} storage */
export function remember(name, value, storage = "localStorage") {
  try {
    window[storage].setItem(PREFIX + name, value);
    return true;
  } catch {
    return false;
  }
}

/** Reads the link's fragment. Its token leaves the address bar, where a shared screen would show it, and stays with the tab. */
export function readWishes() {
  const given = new URLSearchParams(location.hash.slice(1));
  const token = given.get("token")?.trim() || recall("token", "sessionStorage") || null;
  if (token && remember("token", token, "sessionStorage")) dropFromLink("token");
  const [x, z, ...more] = (given.get("at") ?? "")
    .split(",")
    .map((part) => (part.trim() ? Number(part) : NaN));
  return {
    token,
    name: given.get("name") ?? recall("name") ?? "",
    spectate: given.has("spectate"),
    profile: given.get("profile") ?? "",
    pos: Number.isFinite(x + z) && !more.length ? [x, 0, z] : undefined,
    quality: (given.get("quality") ?? recall("quality"))?.trim().toLowerCase(),
  };
}

/** @param {string} key */
export function dropFromLink(key) {
  const kept = new URLSearchParams(location.hash.slice(1));
  kept.delete(key);
  history.replaceState(null, "", location.pathname + (String(kept) && `#${kept}`));
}
