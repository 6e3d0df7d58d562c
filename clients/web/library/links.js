// Reads a link, and keeps the secret by which a player is the same player tomorrow.
import { LinkError } from "./messages.js";

const SECRET_BYTES = 16;
const THIS_MACHINE = /^(localhost|127(\.\d+){3}|\[::1\])$/;
const LINK_FORM = "a link looks like https://HOST/#token=TOKEN";

/**
 * The server's web address, and the token in a link's fragment.
 * @param {string | URL} link
 * @returns {{address: URL, token: string | null}}
 */
export function readLink(link) {
  const text = String(link).replace(/^[\s"'<]+|[\s"'>]+$/g, "");
  if (/^(lanelife|tcp):/i.test(text)) {
    throw new LinkError(
      "that is an invite for the desktop: ask for the link that `lanelife ctl invite` gives with it",
    );
  }
  const hasScheme = /^[a-z]+:\/\//i.test(text);
  let url;
  try {
    url = new URL(hasScheme ? text.replace(/^ws/i, "http") : `http://${text}`);
  } catch {
    throw new LinkError(LINK_FORM);
  }
  if (!/^https?:$/.test(url.protocol) || url.username) throw new LinkError(LINK_FORM);
  if (url.searchParams.has("token"))
    throw new LinkError(`a token goes after the #, where no log sees it: ${LINK_FORM}`);
  if (url.protocol === "http:" && !THIS_MACHINE.test(url.hostname)) {
    if (hasScheme)
      throw new LinkError("beyond this machine a link starts with https://, or anyone could read its token");
    url = new URL(`https://${text}`);
  }
  const folder = url.pathname.replace(/\/(ws|[^/]*\.html?)?$/, "");
  return {
    address: new URL(`${url.origin}${folder}/`),
    token: new URLSearchParams(url.hash.slice(1)).get("token") || null,
  };
}

/** 16 random bytes in hexadecimal, as a `session` or a `secret` is. */
export function randomSecret() {
  return toHex(crypto.getRandomValues(new Uint8Array(SECRET_BYTES)));
}

/**
 * What one server is told of a secret, from which it cannot work out what any other is told.
 * @param {string} secret
 * @param {URL} address
 */
export async function secretFor(secret, address) {
  const host = THIS_MACHINE.test(address.hostname) ? "localhost" : address.hostname.replace(/[[\]]/g, "");
  const port = address.port || (address.protocol === "https:" ? 443 : 80);
  const [encoder, hmac] = [new TextEncoder(), { name: "HMAC", hash: "SHA-256" }];
  if (typeof secret !== "string" || secret.length < SECRET_BYTES) {
    throw new TypeError(`secret: expected ${SECRET_BYTES} or more random characters`);
  }
  const key = await crypto.subtle.importKey("raw", encoder.encode(secret), hmac, false, ["sign"]);
  return toHex(
    new Uint8Array(await crypto.subtle.sign(hmac, key, encoder.encode(`address ${host} ${port}`))),
  );
}

/**
 * This browser's secret for one server, which is made at its first use. Null where there is no storage.
 * @param {URL} address
 * @param {string} profile Each is another player.
 */
export function storedSecret(address, profile) {
  const name = `lanelife/player@1 ${address} ${profile.trim().toLowerCase()}`;
  try {
    if (!/^([0-9a-f]{2}){16,}$/.test(localStorage.getItem(name) ?? ""))
      localStorage.setItem(name, randomSecret());
    return localStorage.getItem(name);
  } catch {
    return null;
  }
}

/** @param {Uint8Array} bytes */
function toHex(bytes) {
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
