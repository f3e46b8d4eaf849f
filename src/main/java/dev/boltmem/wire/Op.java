package dev.boltmem.wire;

/** A named operation, with the types of its request and its reply. */
public record Op<Q, R>(String name, Class<Q> requestType, Class<R> replyType) {
    /** An operation whose reply, if any is asked for, says nothing. */
    public static <Q> Op<Q, Message.Empty> notice(String name, Class<Q> requestType) {
        return new Op<>(name, requestType, Message.Empty.class);
    }
}
