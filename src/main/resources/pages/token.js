// The broker's token, which the status page and Swagger UI share for as long as the tab is open.
const KEY = "boltmem.token";
// The server refuses a request with over 8 KB of headers before it looks at the token.
const MAX_LENGTH = 4096;

/** @returns {string | null} Why this cannot be a token. */
function objection(/** @type {string} */ value) {
  if (value.length > MAX_LENGTH) {
    return `That has ${value.length} characters, and this page takes a token of up to ${MAX_LENGTH}. Paste only the token.`;
  }
  return /^[!-~]+$/.test(value) ? null : "A token is one word of ASCII letters, digits and signs. Paste only the token.";
}

/** @returns {string | null} */
export function token() {
  const value = sessionStorage.getItem(KEY);
  return value === null || objection(value) ? null : value;
}

/**
 * @param {string} pasted The token, perhaps with the start of its header.
 * @returns {string | null} Why it was not taken.
 */
export function rememberToken(pasted) {
  const value = pasted.trim().replace(/^(Authorization:\s*)?Bearer\s+/i, "");
  const why = objection(value);
  if (why === null) {
    sessionStorage.setItem(KEY, value);
  }
  return why;
}

export function forgetToken() {
  sessionStorage.removeItem(KEY);
}

/** @returns {Record<string, string>} */
export function authorization() {
  return token() ? { Authorization: `Bearer ${token()}` } : {};
}
