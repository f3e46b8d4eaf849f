package dev.boltmem.client;

import dev.boltmem.client.internal.concurrent.Background;
import dev.boltmem.client.internal.concurrent.Deadline;
import dev.boltmem.client.internal.http.Http;
import dev.boltmem.client.internal.http.Target;
import dev.boltmem.client.internal.session.Session;
import dev.boltmem.client.internal.session.TransferSocket;
import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.time.Duration;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** What a broker object shares with its regions and transfers. It closes itself once all of them are unreachable. */
final class Client {
    final String url;
    final String node;
    private final Http http;
    private final @Nullable Session session;
    private final String whyRemote;
    private final Cleaner.Cleanable closing;

    private Client(Http http, String node, @Nullable Session session, String whyRemote) {
        this.url = http.endpoint.url;
        this.node = node;
        this.http = http;
        this.session = session;
        this.whyRemote = whyRemote;
        this.closing = Background.onceUnreachable(this, () -> {
            http.close();
            if (session != null) {
                session.leave();
            }
        });
    }

    static Client connect(ConnectOptions options) {
        Http http = new Http(options.endpoint(), options.resolvedTimeout());
        try {
            JsonObject node = http.get(Target.of("/node"));
            if (!node.has("node") || !node.has("epoch") || !node.has("socket")) {
                throw new ProtocolException(http.endpoint.url + " did not describe a node. Is it a boltmem broker?");
            }
            http.awaitRestarts(options.reconnects());
            return options.usesSocket()
                    ? withSocket(http, node, options)
                    : new Client(http, node.text("node"), null, "it was connected with local(false)");
        } catch (RuntimeException failure) {
            http.close();
            throw failure;
        }
    }

    private static Client withSocket(Http http, JsonObject node, ConnectOptions options) {
        String path = Objects.requireNonNullElse(options.resolvedSocket(), node.text("socket"));
        try {
            return new Client(
                    http,
                    node.text("node"),
                    Session.open(
                            path,
                            node.text("epoch"),
                            http.endpoint.token,
                            options.resolvedTimeout(),
                            options.reconnects()),
                    "");
        } catch (NotLocalException cause) {
            if (options.needsSocket()) {
                throw new NotLocalException("Cannot share memory with the broker at " + http.endpoint.url + ": "
                        + cause.getMessage() + ".");
            }
            return new Client(http, node.text("node"), null, String.valueOf(cause.getMessage()));
        }
    }

    /** For a timeout that the caller gave. */
    static Deadline deadline(Duration timeout) {
        if (timeout.isNegative()) {
            throw ApiException.invalid("A timeout must be zero or more, not " + timeout + ".");
        }
        return Deadline.after(timeout);
    }

    boolean isLocal() {
        return session != null;
    }

    void check() {
        http.checkOpen();
        if (session != null) {
            session.check();
        }
    }

    JsonObject get(Target target) {
        return call("GET", target, null);
    }

    JsonObject call(String method, Target target, @Nullable JsonObject body) {
        return overHttp(connections -> connections.call(method, target, body));
    }

    <T> T overHttp(Function<Http, T> work) {
        try {
            return work.apply(http());
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /** The caller keeps this object reachable while it uses the result. */
    Http http() {
        check();
        return http;
    }

    Session session() {
        check();
        if (session == null) {
            throw new NotLocalException("The broker at " + url + " is reached over HTTP only, since " + whyRemote
                    + ". Use read() and write().");
        }
        return session;
    }

    /** Null means that it must be asked over HTTP. */
    @Nullable
    JsonObject overSocket(Function<TransferSocket, @Nullable JsonObject> call) {
        try {
            return isLocal() ? call.apply(session().transfers()) : null;
        } finally {
            Reference.reachabilityFence(this);
        }
    }

    /** So that the next HTTP call counts what this process has let go of as free. */
    void awaitReleases() {
        if (isLocal()) {
            session().awaitReleases();
        }
    }

    JsonObject awaitRegion(String ref, @Nullable String peer, Wait wait) {
        Target target = Target.of("regions", ref)
                .with("node", peer)
                .with("signal", wait.leastSignal() == 0 ? null : wait.leastSignal())
                .with("sealed", wait.needsSeal() ? true : null);
        return poll(ref, target, wait.timeout());
    }

    String awaitChecksum(String ref, @Nullable String peer, Duration timeout) {
        Target target = Target.of("regions", ref).with("node", peer).with("checksum", true);
        return poll(ref, target, timeout).text("checksum");
    }

    private JsonObject poll(String ref, Target target, Duration timeout) {
        Deadline deadline = deadline(timeout);
        while (true) {
            int waitMs = deadline.pollMs();
            boolean last = deadline.leftMs() <= waitMs;
            try {
                return get(target.waiting(waitMs));
            } catch (ApiException.RegionNotFound | ApiException.ConditionNotMet unmet) {
                // A missing id never appears, so the broker does not wait for one.
                if (last || (unmet instanceof ApiException.RegionNotFound && Target.isRegionId(ref))) {
                    throw unmet;
                }
            }
        }
    }

    void close() {
        closing.clean();
    }
}
