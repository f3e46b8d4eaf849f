package dev.boltmem.app;

import dev.boltmem.common.Limits;
import jakarta.servlet.ServletException;
import java.io.IOException;
import java.lang.reflect.Field;
import java.nio.CharBuffer;
import java.util.Objects;
import org.apache.catalina.connector.InputBuffer;
import org.apache.catalina.connector.Request;
import org.apache.catalina.connector.Response;
import org.apache.catalina.valves.ValveBase;
import org.apache.coyote.Processor;
import org.apache.coyote.http11.Http11NioProtocol;
import org.springframework.util.ReflectionUtils;

/** Tomcat's HTTP, with less heap for each open request. As it comes, 2,000 waiting calls take over 200 MB. */
public final class LeanHttpProtocol extends Http11NioProtocol {
    private static final int RESPONSE_BUFFER_BYTES = 1024;
    private static final int TRAILER_BYTES = 512;

    private final UnfinishedHeads heads = new UnfinishedHeads();

    public LeanHttpProtocol() {
        setMaxTrailerSize(TRAILER_BYTES);
        getEndpoint().getSocketProperties().setDirectBuffer(true);
        // Tomcat frees at once a direct buffer that it does not keep, while another thread may still be using it.
        getEndpoint().getSocketProperties().setBufferPool(-1);
    }

    /** With TLS a connection has twice the buffers, each of twice the size. */
    @Override
    public void start() throws Exception {
        setMaxConnections(isSSLEnabled() ? Limits.TLS_CONNECTIONS : Limits.HTTP_CONNECTIONS);
        super.start();
    }

    @Override
    protected Processor createProcessor() {
        return new WatchfulProcessor(this, getAdapter(), heads);
    }

    /** The socket's buffer comes after this one, so its size costs no system calls. */
    @Override
    public int getDesiredBufferSize() {
        return RESPONSE_BUFFER_BYTES;
    }

    /** Each request has 16 KiB for reading its body as characters, which no call does, and no setting changes. */
    static final class DropCharacterBuffer extends ValveBase {
        private static final int CHARACTERS = 16;

        private final Field inputBuffer = field(Request.class, "inputBuffer");
        private final Field characters = field(InputBuffer.class, "cb");

        DropCharacterBuffer() {
            super(true);
        }

        private static Field field(Class<?> owner, String name) {
            Field field = Objects.requireNonNull(ReflectionUtils.findField(owner, name), name);
            ReflectionUtils.makeAccessible(field);
            return field;
        }

        @Override
        public void invoke(Request request, Response response) throws IOException, ServletException {
            getNext().invoke(request, response);
            if (request.isAsync()) {
                ReflectionUtils.setField(
                        characters,
                        ReflectionUtils.getField(inputBuffer, request),
                        CharBuffer.allocate(CHARACTERS).limit(0));
            }
        }
    }
}
