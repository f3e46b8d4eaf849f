package dev.boltmem.web;

import jakarta.servlet.ServletException;
import jakarta.servlet.ServletRequest;
import java.io.IOException;
import org.apache.catalina.connector.Request;
import org.apache.catalina.connector.Response;
import org.apache.catalina.valves.ValveBase;
import org.apache.coyote.ActionCode;
import org.apache.coyote.ContinueResponseTiming;

/** Two things about a request's connection that the Servlet API does not offer. */
public final class ClientConnection {
    private static final String ATTRIBUTE = ClientConnection.class.getName();

    private final Request request;

    private ClientConnection(Request request) {
        this.request = request;
    }

    public static ClientConnection of(ServletRequest request) {
        return (ClientConnection) request.getAttribute(ATTRIBUTE);
    }

    /** Sends {@code 100 Continue} if the client waits for it. Tomcat does so only at a blocking read. */
    public void inviteBody() throws IOException {
        request.getResponse().sendAcknowledgement(ContinueResponseTiming.ALWAYS);
    }

    /**
     * Only for a suspended request whose body has been read. Tomcat reports a failed read as available input, again and
     * again, and buffers nothing. Bytes of a next request are buffered, or else reported once.
     */
    boolean isClosed() {
        return hasInput(true) && !hasInput(false) && hasInput(true);
    }

    private boolean hasInput(boolean readSocket) {
        request.getCoyoteRequest().action(ActionCode.AVAILABLE, readSocket);
        return request.getCoyoteRequest().getAvailable() > 0;
    }

    static final class Valve extends ValveBase {
        Valve() {
            super(true);
        }

        @Override
        public void invoke(Request request, Response response) throws IOException, ServletException {
            request.setAttribute(ATTRIBUTE, new ClientConnection(request));
            getNext().invoke(request, response);
        }
    }
}
