// The form that asks for the broker's token.
import { forgetToken, rememberToken, token } from "../token.js";

const [form, field, refusal, signOut] = ["sign-in", "token", "refusal", "sign-out"].map((id) => document.getElementById(id));

/** @type {() => boolean} */
export const isAskingForToken = () => !form.hidden;

/** @param {string} why What the broker said, which is of use only if it was shown a token. */
export function askForToken(why) {
  refusal.textContent = token() ? why : "";
  forgetToken();
  signOut.hidden = true;
  form.hidden = false;
  field.focus();
}

/** @param {() => void} action */
export function onSignIn(action) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const why = rememberToken(field.value);
    field.value = "";
    refusal.textContent = why;
    if (why === null) {
      form.hidden = true;
      signOut.hidden = false;
      action();
    }
  });
}

signOut.hidden = !token();
signOut.addEventListener("click", () => {
  forgetToken();
  location.reload();
});
