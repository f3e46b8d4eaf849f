package dev.boltmem.client.internal.concurrent;

import java.util.concurrent.atomic.AtomicInteger;

/** Counts the users of a resource, starting with one, and frees it after the last. */
public final class Users {
    private final AtomicInteger count = new AtomicInteger(1);
    private final Runnable free;

    public Users(Runnable free) {
        this.free = free;
    }

    /** Returns false if the resource has been freed. */
    public boolean tryAdd() {
        return count.getAndUpdate(users -> users == 0 ? 0 : users + 1) > 0;
    }

    public void remove() {
        if (count.decrementAndGet() == 0) {
            free.run();
        }
    }
}
