package dev.boltmem.testing;

import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.AppenderBase;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** Keeps what brokers in this JVM log during a test. */
public final class LoggedEvents extends AppenderBase<ILoggingEvent> {
    static final List<ILoggingEvent> EVENTS = new CopyOnWriteArrayList<>();

    @Override
    protected void append(ILoggingEvent event) {
        EVENTS.add(event);
    }

    /** For a test that expects errors, which would otherwise fail it. */
    public static List<String> take() {
        List<String> messages = messages();
        EVENTS.clear();
        return messages;
    }

    public static List<String> messages() {
        return EVENTS.stream().map(ILoggingEvent::getFormattedMessage).toList();
    }
}
