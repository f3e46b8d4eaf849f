// The broker's token, which the status page and Swagger UI share for as long as the tab is open.
const KEY = "boltmem.token";

export function token() {
  return sessionStorage.getItem(KEY);
}

export function rememberToken(value) {
  sessionStorage.setItem(KEY, value);
}

export function forgetToken() {
  sessionStorage.removeItem(KEY);
}

export function authorization() {
  return token() ? { Authorization: `Bearer ${token()}` } : {};
}
