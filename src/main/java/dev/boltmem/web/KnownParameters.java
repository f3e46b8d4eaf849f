package dev.boltmem.web;

import dev.boltmem.common.Problem;
import dev.boltmem.common.Text;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.springframework.core.MethodParameter;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.servlet.HandlerInterceptor;

/** Refuses a query parameter that a call does not take: an ignored {@code ?offest=} would put bytes in the wrong place. */
final class KnownParameters implements HandlerInterceptor {
    @Override
    public boolean preHandle(HttpServletRequest request, HttpServletResponse response, Object handler) {
        if (request.getQueryString() != null
                && handler instanceof HandlerMethod call
                && call.getBeanType().getPackageName().startsWith("dev.boltmem")) {
            Map<String, Boolean> repeatable = new TreeMap<>();
            for (MethodParameter parameter : call.getMethodParameters()) {
                if (parameter.hasParameterAnnotation(RequestParam.class)) {
                    repeatable.put(parameter.getParameter().getName(), parameter.getParameterType() == List.class);
                }
            }
            request.getParameterMap().forEach((name, values) -> check(name, values, repeatable));
        }
        return true;
    }

    private static void check(String name, String[] values, Map<String, Boolean> repeatable) {
        Boolean mayRepeat = repeatable.get(name);
        if (mayRepeat == null) {
            throw Problem.invalid(
                    "Unknown parameter %s. This call takes %s.",
                    Text.quote(name), repeatable.isEmpty() ? "none" : String.join(", ", repeatable.keySet()));
        }
        if (values.length > 1 && !mayRepeat) {
            throw Problem.invalid("The parameter %s is given %d times.", name, values.length);
        }
        // An unset shell variable leaves this. Only a page's cursor is rightly empty.
        if (values[0].isEmpty() && !name.equals("after")) {
            throw Problem.invalid("The parameter %s has no value.", name);
        }
    }
}
