package dev.boltmem.app;

import io.micrometer.core.instrument.MeterRegistry;
import jakarta.servlet.DispatcherType;
import jakarta.servlet.Filter;
import org.springframework.boot.web.servlet.FilterRegistrationBean;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.web.filter.UrlHandlerFilter;
import org.springframework.web.servlet.config.annotation.InterceptorRegistry;
import org.springframework.web.servlet.config.annotation.WebMvcConfigurer;

/** Makes Spring MVC read requests as the contract does. */
@Configuration(proxyBeanMethods = false)
class WebConfiguration implements WebMvcConfigurer {
    /** After Spring Security, whose order is -100, so that a stranger learns nothing from these filters' errors. */
    private static final int AFTER_SECURITY = 0;

    @Bean
    FilterRegistrationBean<Filter> intake(MeterRegistry meters) {
        return registered(AFTER_SECURITY + 1, new Intake(meters));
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
    public void addInterceptors(InterceptorRegistry registry) {
        registry.addInterceptor(new KnownParameters());
    }
}
