package dev.boltmem.app;

import dev.boltmem.common.Code;
import dev.boltmem.common.Problem;
import dev.boltmem.region.http.RunningUploads;
import jakarta.servlet.DispatcherType;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.apache.catalina.core.StandardContext;
import org.springframework.boot.tomcat.TomcatContextCustomizer;
import org.springframework.context.ApplicationListener;
import org.springframework.context.annotation.Bean;
import org.springframework.context.event.ContextClosedEvent;
import org.springframework.stereotype.Component;
import org.springframework.web.context.request.NativeWebRequest;
import org.springframework.web.context.request.async.DeferredResult;
import org.springframework.web.context.request.async.DeferredResultProcessingInterceptor;
import org.springframework.web.servlet.HandlerInterceptor;
import org.springframework.web.servlet.config.annotation.AsyncSupportConfigurer;
import org.springframework.web.servlet.config.annotation.InterceptorRegistry;
import org.springframework.web.servlet.config.annotation.WebMvcConfigurer;

/** Sees that every request has its answer before the web server stops, which would only cut its connection. */
@Component
final class Shutdown implements ApplicationListener<ContextClosedEvent>, WebMvcConfigurer {
    /** Transfers and uploads run on side by side, so they share it. */
    private static final long DRAIN_MS = 3000;

    private final Broker broker;
    private final RunningUploads uploads;
    private final Problem shuttingDown;
    private final Set<DeferredResult<?>> waiting = ConcurrentHashMap.newKeySet();
    private volatile boolean stopped;

    Shutdown(Broker broker, RunningUploads uploads) {
        this.broker = broker;
        this.uploads = uploads;
        shuttingDown = Problem.of(Code.SHUTTING_DOWN, "Node %s is shutting down.", broker.identity.name());
    }

    /** After Spring's time for running downloads, Tomcat would wait another 2 s for the same ones. */
    @Bean
    static TomcatContextCustomizer noSecondWait() {
        return context -> ((StandardContext) context).setUnloadDelay(100);
    }

    @Override
    public void onApplicationEvent(ContextClosedEvent closing) {
        long startNanos = System.nanoTime();
        broker.stopWork();
        stopped = true;
        waiting.forEach(wait -> wait.setErrorResult(shuttingDown));
        uploads.drain(DRAIN_MS - TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - startNanos), shuttingDown);
    }

    @Override
    public void addInterceptors(InterceptorRegistry registry) {
        registry.addInterceptor(new HandlerInterceptor() {
            @Override
            public boolean preHandle(HttpServletRequest request, HttpServletResponse response, Object handler) {
                if (stopped && request.getDispatcherType() == DispatcherType.REQUEST) {
                    throw shuttingDown;
                }
                return true;
            }
        });
    }

    /** The broker ends its own waits, but not those that it has passed on to a peer. */
    @Override
    public void configureAsyncSupport(AsyncSupportConfigurer async) {
        async.registerDeferredResultInterceptors(new DeferredResultProcessingInterceptor() {
            @Override
            public <T> void preProcess(NativeWebRequest request, DeferredResult<T> wait) {
                waiting.add(wait);
                if (stopped) {
                    wait.setErrorResult(shuttingDown);
                }
            }

            @Override
            public <T> void afterCompletion(NativeWebRequest request, DeferredResult<T> wait) {
                waiting.remove(wait);
            }
        });
    }
}
