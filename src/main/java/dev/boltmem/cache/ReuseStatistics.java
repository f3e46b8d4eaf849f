package dev.boltmem.cache;

/**
 * Learns from the traffic how much longer an entry deserves to stay for each earlier use. Not thread-safe.
 *
 * <p>If reuses come after a mean time T, the odds that an idle entry is still wanted fall by e with each T. An entry
 * whose kind is reused at higher odds than a new one is therefore worth as much as a new one that is younger by T times
 * the logarithm of their ratio. Where use predicts nothing, that is 0, and the order is least recently used.
 */
final class ReuseStatistics {
    /** Entries that have been reused more often than this count as one kind. */
    static final int MAX_USES = 7;

    private final double[] reached = new double[MAX_USES + 1];
    private final double[] reused = new double[MAX_USES + 1];
    private double timeToFirstReuse;

    void countReached(int uses) {
        reached[uses]++;
    }

    void countReuse(int earlierUses, long idleTime) {
        reused[earlierUses]++;
        timeToFirstReuse += earlierUses == 0 ? (double) idleTime : 0;
    }

    /** Lets newer traffic outweigh what has been counted. */
    void halve() {
        for (int uses = 0; uses <= MAX_USES; uses++) {
            reached[uses] /= 2;
            reused[uses] /= 2;
        }
        timeToFirstReuse /= 2;
    }

    double extraTime(int uses) {
        return timeToFirstReuse / (reused[0] + 1) * Math.max(0, Math.log(odds(uses) / odds(0)));
    }

    /** Even, while nothing has been counted. */
    private double odds(int uses) {
        return (reused[uses] + 1) / (Math.max(0, reached[uses] - reused[uses]) + 1);
    }
}
