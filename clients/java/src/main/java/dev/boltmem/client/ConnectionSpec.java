package dev.boltmem.client;

/** The caller's own RC queue pair, for {@link Broker#createConnection}. It is immutable: each method returns a copy. */
public final class ConnectionSpec {
    final JsonObject body;

    private ConnectionSpec(JsonObject body) {
        this.body = body;
    }

    public static ConnectionSpec of(String gid, int qpNumber, int psn) {
        return new ConnectionSpec(
                JsonObject.EMPTY.with("gid", gid).with("qpNumber", qpNumber).with("psn", psn));
    }

    /** The broker's device, if it has several. */
    public ConnectionSpec device(String device) {
        return new ConnectionSpec(body.with("device", device));
    }

    public ConnectionSpec lid(int lid) {
        return new ConnectionSpec(body.with("lid", lid));
    }

    public ConnectionSpec mtu(int bytes) {
        return new ConnectionSpec(body.with("mtu", bytes));
    }

    public ConnectionSpec ttlSeconds(long seconds) {
        return new ConnectionSpec(body.with("ttlSeconds", seconds));
    }
}
