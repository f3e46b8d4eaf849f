package dev.boltmem.client;

import java.time.Instant;

/** The broker's end of a queue pair connection. It works with the rkeys of the same device and generation. */
public record Connection(
        String id,
        String device,
        long generation,
        String gid,
        int lid,
        int qpNumber,
        int psn,
        int mtu,
        Instant expiresAt) {
    static Connection of(JsonObject reply) {
        return new Connection(
                reply.text("id"),
                reply.text("device"),
                reply.number("generation"),
                reply.text("gid"),
                (int) reply.number("lid"),
                (int) reply.number("qpNumber"),
                (int) reply.number("psn"),
                (int) reply.number("mtu"),
                Instant.parse(reply.text("expiresAt")));
    }
}
