package dev.boltmem.web.openapi;

import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.beans.factory.config.BeanFactoryPostProcessor;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.http.converter.HttpMessageConverters;
import org.springframework.http.converter.yaml.JacksonYamlHttpMessageConverter;
import org.springframework.web.servlet.config.annotation.WebMvcConfigurer;

/** Keeps springdoc out of the broker's start and out of its other calls. */
@Configuration(proxyBeanMethods = false)
class SpringdocConfiguration implements WebMvcConfigurer {
    /** Its beans ask to be made at the start, whatever {@code spring.main.lazy-initialization} says. */
    @Bean
    static BeanFactoryPostProcessor lazySpringdoc() {
        return beans -> {
            for (String name : beans.getBeanDefinitionNames()) {
                BeanDefinition bean = beans.getBeanDefinition(name);
                if ((bean.getFactoryBeanName() + name).contains("org.springdoc.")) {
                    bean.setLazyInit(true);
                }
            }
        };
    }

    /** Spring finds springdoc's YAML library, and would offer every reply in that form too. */
    @Override
    public void configureMessageConverters(HttpMessageConverters.ServerBuilder converters) {
        converters.configureMessageConvertersList(
                all -> all.removeIf(JacksonYamlHttpMessageConverter.class::isInstance));
    }
}
