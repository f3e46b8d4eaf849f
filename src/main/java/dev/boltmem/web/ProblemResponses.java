package dev.boltmem.web;

import dev.boltmem.common.Json;
import dev.boltmem.common.Problem;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import org.springframework.http.MediaType;

/** Writes a problem as an HTTP response, whatever the request's Accept header says. */
public final class ProblemResponses {
    private ProblemResponses() {}

    public static void write(HttpServletResponse response, Problem problem) throws IOException {
        byte[] body = Json.MAPPER.writeValueAsBytes(problem.body());
        response.setStatus(problem.code().status());
        response.setContentType(MediaType.APPLICATION_PROBLEM_JSON_VALUE);
        response.getOutputStream().write(body);
        // Last, since a write that reaches the length would also close the request's body.
        response.setContentLength(body.length);
    }
}
