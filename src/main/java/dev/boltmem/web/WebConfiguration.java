package dev.boltmem.web;

import dev.boltmem.common.Budget;
import dev.boltmem.common.Limits;
import dev.boltmem.common.Problem;
import jakarta.servlet.DispatcherType;
import jakarta.servlet.Filter;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import org.springframework.boot.web.servlet.FilterRegistrationBean;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.web.filter.UrlHandlerFilter;
import org.springframework.web.servlet.config.annotation.AsyncSupportConfigurer;
import org.springframework.web.servlet.config.annotation.InterceptorRegistry;
import org.springframework.web.servlet.config.annotation.WebMvcConfigurer;

/** Makes Spring MVC read requests as the contract does. */
@Configuration(proxyBeanMethods = false)
class WebConfiguration implements WebMvcConfigurer {
    /** After Spring Security, whose order is -100, so that a stranger learns nothing from these filters' errors. */
    private static final int AFTER_SECURITY = 0;

    private final HangUpWatcher hangUps;

    WebConfiguration(HangUpWatcher hangUps) {
        this.hangUps = hangUps;
    }

    @Bean
    FilterRegistrationBean<Filter> plainRequests() {
        Budget bodies = new Budget("JSON bodies that are being read", Limits.JSON_BODIES_BYTES, "Send fewer at once");
        return registered(AFTER_SECURITY + 1, (request, response, chain) -> {
            try (PlainRequest plain = new PlainRequest((HttpServletRequest) request, bodies)) {
                chain.doFilter(plain, response);
            } catch (Problem refused) {
                ProblemResponses.write((HttpServletResponse) response, refused);
            }
        });
    }

    @Bean
    FilterRegistrationBean<Filter> trailingSlashes() {
        return registered(
                AFTER_SECURITY,
                UrlHandlerFilter.trailingSlashHandler("/**").wrapRequest().build());
    }

    private static FilterRegistrationBean<Filter> registered(int order, Filter filter) {
        FilterRegistrationBean<Filter> registration = new FilterRegistrationBean<>(filter);
        registration.setOrder(order);
        registration.setDispatcherTypes(DispatcherType.REQUEST, DispatcherType.ASYNC);
        return registration;
    }

    @Override
    public void configureAsyncSupport(AsyncSupportConfigurer async) {
        async.registerDeferredResultInterceptors(hangUps);
    }

    @Override
    public void addInterceptors(InterceptorRegistry registry) {
        registry.addInterceptor(new KnownParameters());
    }
}
