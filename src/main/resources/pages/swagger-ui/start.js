/* global SwaggerUIBundle */
import { authorization, token } from "../token.js";

const TIMEOUT_MS = 10_000;

const reply = await fetch("../v3/api-docs", { headers: authorization(), signal: AbortSignal.timeout(TIMEOUT_MS) });
if (reply.status === 401 || reply.status === 403) {
  // The status page asks for the token, and comes back.
  location.replace("../#api");
} else {
  const ui = SwaggerUIBundle({
    dom_id: "#swagger-ui",
    spec: await reply.json(),
    validatorUrl: null,
    tryItOutEnabled: true,
    onComplete: () => token() && ui.preauthorizeApiKey("token", token()),
  });
}
