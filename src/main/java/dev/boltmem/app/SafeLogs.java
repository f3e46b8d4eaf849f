package dev.boltmem.app;

import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.classic.spi.IThrowableProxy;
import ch.qos.logback.core.OutputStreamAppender;
import ch.qos.logback.core.encoder.Encoder;
import ch.qos.logback.core.encoder.EncoderBase;
import dev.boltmem.common.Text;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.util.regex.Pattern;
import org.slf4j.LoggerFactory;
import org.springframework.boot.context.event.ApplicationContextInitializedEvent;
import org.springframework.context.ApplicationListener;

/**
 * Filters all that is logged, at any level and in any format. Tomcat quotes whole requests, tokens and all, and many
 * messages carry text from callers and peers.
 */
final class SafeLogs implements ApplicationListener<ApplicationContextInitializedEvent> {
    /** Any token, as a wrong one may be right for another broker. A backslash and a quote may be a part of it. */
    private static final Pattern TOKEN = Pattern.compile("(?i)(bearer +|authorization: *+(?!bearer ))\\S+");

    @Override
    public void onApplicationEvent(ApplicationContextInitializedEvent event) {
        if (LoggerFactory.getLogger(Logger.ROOT_LOGGER_NAME) instanceof Logger root) {
            root.iteratorForAppenders().forEachRemaining(appender -> {
                if (appender instanceof OutputStreamAppender<ILoggingEvent> output
                        && !(output.getEncoder() instanceof Filtered)) {
                    output.setEncoder(new Filtered(output.getEncoder()));
                }
            });
        }
    }

    /** The same event or exception, but for its message and those of its causes. */
    private static <T> T safeView(Class<T> type, T original) {
        InvocationHandler filter = (proxy, method, arguments) -> {
            Object result = method.invoke(original, arguments);
            if (result instanceof String text && method.getName().endsWith("Message")) {
                return Text.printable(TOKEN.matcher(text).replaceAll("$1[hidden]"));
            }
            return result instanceof IThrowableProxy thrown ? safeView(IThrowableProxy.class, thrown) : result;
        };
        return type.cast(Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, filter));
    }

    private static final class Filtered extends EncoderBase<ILoggingEvent> {
        private final Encoder<ILoggingEvent> format;

        Filtered(Encoder<ILoggingEvent> format) {
            this.format = format;
        }

        @Override
        public byte[] encode(ILoggingEvent event) {
            // Spring Boot's own reports on a start take many lines.
            boolean isReport = event.getLoggerName().startsWith("org.springframework.boot.");
            return format.encode(isReport ? event : safeView(ILoggingEvent.class, event));
        }

        @Override
        public byte[] headerBytes() {
            return format.headerBytes();
        }

        @Override
        public byte[] footerBytes() {
            return format.footerBytes();
        }
    }
}
