/* global SwaggerUIBundle */
/** @import { Reply } from "../status/types.js" */
import { get, TokenNeeded } from "../status/api.js";
import { token } from "../token.js";

// The broker makes the document when it is first asked for.
const TIMEOUT_MS = 30_000;

const notice = document.getElementById("notice");

/**
 * Swagger UI offers a call's first type of body, and raw bytes have no example. Generated clients need those first.
 * @param {Reply} spec
 */
function putExamplesFirst(spec) {
  for (const { requestBody } of Object.values(spec.paths).flatMap(Object.values)) {
    if (requestBody) {
      const types = Object.entries(requestBody.content).sort(([, one], [, other]) => ("examples" in other) - ("examples" in one));
      requestBody.content = Object.fromEntries(types);
    }
  }
}

/** @param {Reply} spec */
function explore(spec) {
  putExamplesFirst(spec);
  /** Gives the id of what a call has started to the calls that take one. */
  function passOnId(reply) {
    const path = Object.keys(spec.paths).find((each) => each.endsWith("/{id}") && reply.url.split("?")[0].endsWith(each.replace("/{id}", "")));
    if (path && reply.ok && reply.obj?.id) {
      Object.keys(spec.paths[path]).forEach((method) => ui.specActions.changeParam([path, method], "id", "path", reply.obj.id));
    }
    return reply;
  }
  const position = (call) => call.getIn(["operation", "x-position"]);
  const ui = SwaggerUIBundle({
    dom_id: "#swagger-ui",
    spec,
    validatorUrl: null,
    tryItOutEnabled: true,
    // An open list of schemas is drawn again at every click.
    defaultModelsExpandDepth: 0,
    operationsSorter: (one, other) => position(one) - position(other),
    responseInterceptor: passOnId,
    onComplete: () => token() && ui.preauthorizeApiKey("token", token()),
  });
}

try {
  explore(await get("../v3/api-docs", TIMEOUT_MS));
  notice.hidden = true;
} catch (failure) {
  if (failure instanceof TokenNeeded) {
    // The status page asks for the token, and comes back.
    location.replace("../#api");
  } else {
    notice.querySelector("span").textContent = `The API's description did not load. ${failure.message}`;
    notice.querySelector("a").hidden = false;
  }
}
