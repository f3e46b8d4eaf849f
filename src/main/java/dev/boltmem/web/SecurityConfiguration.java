package dev.boltmem.web;

import dev.boltmem.common.Code;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Text;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.http.HttpHeaders;
import org.springframework.security.config.annotation.web.configuration.EnableWebSecurity;
import org.springframework.security.config.annotation.web.configuration.WebSecurityCustomizer;
import org.springframework.security.web.DefaultSecurityFilterChain;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.security.web.firewall.StrictHttpFirewall;
import org.springframework.security.web.util.matcher.AnyRequestMatcher;
import org.springframework.web.filter.OncePerRequestFilter;

/** Spring Security's firewall, then the access rules. There are no users, sessions or cookies, so nothing else. */
@Configuration(proxyBeanMethods = false)
@EnableWebSecurity
class SecurityConfiguration {
    @Bean
    SecurityFilterChain accessChain(AccessRules rules) {
        return new DefaultSecurityFilterChain(AnyRequestMatcher.INSTANCE, new OncePerRequestFilter() {
            @Override
            protected void doFilterInternal(HttpServletRequest request, HttpServletResponse response, FilterChain chain)
                    throws IOException, ServletException {
                // Regions hold users' bytes and labels, which a browser must never take for a page.
                response.setHeader("X-Content-Type-Options", "nosniff");
                response.setHeader("X-Frame-Options", "DENY");
                response.setHeader(HttpHeaders.CACHE_CONTROL, "no-store");
                try {
                    rules.check(request);
                } catch (Problem refused) {
                    if (refused.code() == Code.UNAUTHORIZED) {
                        response.setHeader(HttpHeaders.WWW_AUTHENTICATE, "Bearer");
                    }
                    ProblemResponses.write(response, refused);
                    return;
                }
                chain.doFilter(request, response);
            }
        });
    }

    @Bean
    WebSecurityCustomizer explainRejections() {
        StrictHttpFirewall firewall = new StrictHttpFirewall();
        // The access rules hold for every method, and Spring MVC refuses an unknown one with 405 and an Allow header.
        firewall.setUnsafeAllowAnyHttpMethod(true);
        return web -> web.httpFirewall(firewall)
                .requestRejectedHandler((request, response, rejected) -> ProblemResponses.write(
                        response, Problem.invalid("%s.", Text.causeOf(rejected).replaceFirst("\\.$", ""))));
    }
}
