package dev.boltmem.cache;

import static java.util.Objects.requireNonNull;

import dev.boltmem.cache.CacheMetrics.Miss;
import dev.boltmem.common.Code;
import dev.boltmem.common.Problem;
import dev.boltmem.concurrent.Futures;
import dev.boltmem.concurrent.Threads;
import dev.boltmem.peer.Peer;
import io.micrometer.core.instrument.Clock;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** One lookup: finds where each key is, and brings the entries into memory. One thread runs it, once. */
final class Lookup {
    private record Remote(Peer peer, PeerCaches.Offer offer) {}

    private record Answer(Peer peer, PeerCaches.@Nullable Offers offers) {}

    /** Enough to keep a link or a disk busy. More would delay the first entries, without which the rest are useless. */
    private static final int PARALLEL_LOADS = 4;

    /** A peer that has missed this many heartbeats is not waited for. */
    private static final long SILENT_MS = 4 * Peer.HEARTBEAT_MS;

    private final LocalCache local;
    private final PeerCaches peerCaches;
    private final List<Peer> peers;
    private final List<Key> keys;
    private final Clock clock;
    private final long deadlineNanos;
    private final @Nullable Entry[] pinned;
    private final boolean[] wasInMemory;
    private final Map<Key, EntryInfo> onDisk = new HashMap<>();
    private final Map<Key, Remote> onPeers = new HashMap<>();
    private final List<Entry> found = new ArrayList<>();
    private final List<String> sources = new ArrayList<>();
    private @Nullable Miss miss;
    private Miss whyNowhere = Miss.ABSENT;

    Lookup(LocalCache local, PeerCaches peerCaches, List<Peer> peers, List<Key> keys, long timeoutMs, Clock clock) {
        this.local = local;
        this.peerCaches = peerCaches;
        this.peers = peers;
        this.keys = keys;
        this.clock = clock;
        deadlineNanos = clock.monotonicTime() + TimeUnit.MILLISECONDS.toNanos(timeoutMs);
        // All at once, so that making room for one key evicts no other.
        pinned = local.memory.pinAll(keys);
        wasInMemory = new boolean[pinned.length];
        for (int i = 0; i < pinned.length; i++) {
            Entry entry = pinned[i];
            wasInMemory[i] = entry != null && entry.isReady();
        }
    }

    /** The longest run from the first key or, of snapshots, the deepest one. */
    Hit run(boolean snapshot) {
        try {
            return snapshot ? deepest() : longestRun();
        } catch (RuntimeException | Error failure) {
            local.memory.unpinAll(found);
            throw failure;
        } finally {
            for (Entry unused : pinned) {
                local.memory.unpin(unused);
            }
        }
    }

    /** Why the last key was not reached. Null if it was. */
    @Nullable
    Miss miss() {
        return miss;
    }

    private Hit longestRun() {
        List<Key> missing = new ArrayList<>();
        for (int i = 0; i < keys.size(); i++) {
            if (!isHere(i)) {
                missing.add(keys.get(i));
            }
        }
        askPeers(missing, missing);
        int started = 0;
        int end = keys.size();
        for (int i = 0; i < end; i++) {
            while (started < Math.min(end, i + PARALLEL_LOADS)) {
                end = start(started) ? end : started;
                started++;
            }
            end = i < end && await(i) ? end : i;
        }
        return new Hit(0, found, sources, local.memory);
    }

    private Hit deepest() {
        int deepestHere = keys.size() - 1;
        while (deepestHere >= 0 && !isHere(deepestHere)) {
            deepestHere--;
        }
        List<Key> deeper = keys.subList(deepestHere + 1, keys.size());
        askPeers(deeper, deeper.subList(Math.max(0, deeper.size() - 1), deeper.size()));
        miss = deeper.isEmpty() || onPeers.containsKey(keys.get(keys.size() - 1)) ? null : whyNowhere;
        for (int i = keys.size() - 1; i >= 0; i--) {
            if ((onPeers.containsKey(keys.get(i)) || isHere(i)) && start(i) && await(i)) {
                return new Hit(i, found, sources, local.memory);
            }
        }
        return new Hit(0, found, sources, local.memory);
    }

    private boolean isHere(int i) {
        return pinned[i] != null || onDisk.computeIfAbsent(keys.get(i), local::findOnDisk) != null;
    }

    /** Asks them all at once, and waits until all have answered or {@code enough} has been offered. */
    private void askPeers(List<Key> wanted, List<Key> enough) {
        if (wanted.isEmpty() || peers.isEmpty()) {
            return;
        }
        PeerCaches.Find find =
                new PeerCaches.Find(Key.pack(wanted), wanted.get(0).snapshot());
        BlockingQueue<Answer> answers = new LinkedBlockingQueue<>(peers.size());
        for (Peer peer : peers) {
            if (peer.silentForMs() > SILENT_MS) {
                answers.add(new Answer(peer, null));
            } else {
                Futures.then(
                        peerCaches.find(peer, find),
                        offers -> answers.add(new Answer(peer, offers)),
                        failure -> answers.add(new Answer(peer, null)));
            }
        }
        for (int left = peers.size(); left > 0 && !onPeers.keySet().containsAll(enough); left--) {
            Answer answer = next(answers);
            if (answer == null || answer.offers() == null) {
                whyNowhere = answer == null ? Miss.TIMEOUT : Miss.PEER_SILENT;
            } else {
                answer.offers()
                        .offers()
                        .forEach(offer -> onPeers.putIfAbsent(offer.entry().key(), new Remote(answer.peer(), offer)));
            }
        }
    }

    private @Nullable Answer next(BlockingQueue<Answer> answers) {
        try {
            return answers.poll(leftMs(), TimeUnit.MILLISECONDS);
        } catch (InterruptedException closing) {
            Thread.currentThread().interrupt();
            return null;
        }
    }

    /** Has the entry pinned and on its way, or says in {@code miss} why not. */
    private boolean start(int i) {
        if (pinned[i] != null) {
            return true;
        }
        EntryInfo file = onDisk.get(keys.get(i));
        Remote remote = onPeers.get(keys.get(i));
        if (file == null && remote == null) {
            return missed(whyNowhere);
        }
        if (leftMs() <= 0) {
            return missed(Miss.TIMEOUT);
        }
        pinned[i] = file != null ? local.loadFromDisk(file) : fetch(requireNonNull(remote));
        return pinned[i] != null || missed(Miss.NO_ROOM);
    }

    private @Nullable Entry fetch(Remote remote) {
        return local.load(
                remote.offer().entry(), remote.offer().uses() + 1, entry -> peerCaches.fetch(remote.peer(), entry));
    }

    /** Adds the entry to the hit once it has arrived. One that is late goes on loading, for the next lookup. */
    private boolean await(int i) {
        Entry entry = requireNonNull(pinned[i]);
        if (wasInMemory[i]) {
            local.memory.countUse(entry);
        } else if (!Threads.awaitEnd(entry.loaded, leftMs())) {
            return missed(Miss.TIMEOUT);
        }
        try {
            sources.add(wasInMemory[i] ? LocalCache.MEMORY : Futures.join(entry.loaded));
        } catch (Problem failure) {
            return missed(failure.code() == Code.NOT_FOUND ? Miss.DAMAGED : Miss.FETCH_FAILED);
        }
        found.add(entry);
        pinned[i] = null;
        return true;
    }

    private boolean missed(Miss why) {
        miss = why;
        return false;
    }

    private long leftMs() {
        return TimeUnit.NANOSECONDS.toMillis(deadlineNanos - clock.monotonicTime());
    }
}
