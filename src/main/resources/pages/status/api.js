// Asks the broker, once or again and again.
/** @import { Reply } from "./types.js" */
import { authorization } from "../token.js";

export class TokenNeeded extends Error {}

/**
 * Fails with a sentence that a reader can use, which a browser's own errors are not.
 * @param {string} path
 * @returns {Promise<Reply>}
 */
export async function get(path, timeoutMs = 5000) {
  let reply;
  let body;
  try {
    reply = await fetch(path, { headers: authorization(), signal: AbortSignal.timeout(timeoutMs) });
    body = await reply.json();
  } catch (failure) {
    if (failure.name === "TimeoutError") {
      throw new Error(`The broker did not answer within ${timeoutMs / 1000} s.`);
    }
    throw new Error(reply ? `The answer, with status ${reply.status}, cannot be read.` : "The broker cannot be reached.");
  }
  if (!reply.ok) {
    const why = body?.detail ?? `The answer has status ${reply.status}.`;
    throw reply.status === 401 || reply.status === 403 ? new TokenNeeded(why) : new Error(why);
  }
  return body;
}

/**
 * Makes a function that asks now, and then after each pause. Calling it again drops the answer that is under way.
 * @template T
 * @param {{pauseMs: number, wanted: () => boolean, ask: () => Promise<T>, take: (answer: T | Error) => void}} feed
 * @returns {() => Promise<void>}
 */
export function repeating({ pauseMs, wanted, ask, take }) {
  let timer;
  let latest = 0;
  return async function run() {
    clearTimeout(timer);
    const round = ++latest;
    const answer = wanted() ? await ask().catch((failure) => failure) : null;
    if (round === latest) {
      timer = setTimeout(run, pauseMs);
      if (answer !== null) {
        take(answer);
      }
    }
  };
}
