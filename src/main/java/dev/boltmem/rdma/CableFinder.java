package dev.boltmem.rdma;

import dev.boltmem.rdma.process.Gids;
import java.math.BigInteger;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.OptionalInt;

/**
 * Decides which of our ports lead to which of a peer's. A Thunderbolt port leads to one machine only, and trying a
 * wrong pair can wedge it, so it is paired only on evidence. On a switched network the closest addresses are paired.
 */
final class CableFinder {
    /** What the operating system knows of the interface that has a port's address. */
    interface Interfaces {
        /** Empty if no interface has the address. */
        OptionalInt prefixLength(InetAddress local);

        /** Whether IP traffic sent out of that interface gets an answer from the remote address. */
        boolean reaches(InetAddress local, InetAddress remote);
    }

    record Pair(Offer local, Offer remote) {}

    private record Candidate(Pair pair, boolean answered, int commonBits) {}

    private static final int ASSUMED_PREFIX_LENGTH = 24;
    private static final int IPV4_MAPPING_BITS = 96;

    private CableFinder() {}

    /** Each port is in one pair at most. The result does not depend on the order of either list. */
    static List<Pair> match(List<Offer> locals, List<Offer> remotes, Interfaces interfaces) {
        List<Candidate> candidates = new ArrayList<>();
        for (Offer local : locals) {
            List<Offer> alike = remotes.stream()
                    .filter(remote -> remote.thunderbolt() == local.thunderbolt()
                            && Gids.isIpv4(remote.gid()) == Gids.isIpv4(local.gid()))
                    .toList();
            if (local.thunderbolt()) {
                List<Offer> elsewhere = alike.stream()
                        .filter(remote -> !isOwn(remote, locals, interfaces))
                        .toList();
                candidates.addAll(cabledTo(local, elsewhere, interfaces));
            } else {
                alike.forEach(remote -> candidates.add(candidate(local, remote, false)));
            }
        }
        candidates.sort(Comparator.comparing(Candidate::answered)
                .thenComparingInt(Candidate::commonBits)
                .reversed()
                .thenComparing(candidate -> candidate.pair().local().device())
                .thenComparing(candidate -> candidate.pair().remote().device()));
        List<Pair> pairs = new ArrayList<>();
        for (Candidate candidate : candidates) {
            Pair next = candidate.pair();
            if (pairs.stream()
                    .noneMatch(pair ->
                            pair.local().equals(next.local()) || pair.remote().equals(next.remote()))) {
                pairs.add(next);
            }
        }
        return pairs;
    }

    /** A second broker on this machine offers our own ports. They answer every probe, but there is no loopback. */
    private static boolean isOwn(Offer remote, List<Offer> locals, Interfaces interfaces) {
        return locals.stream().anyMatch(local -> local.gid().equals(remote.gid()))
                || interfaces.prefixLength(Gids.toAddress(remote.gid())).isPresent();
    }

    private static List<Candidate> cabledTo(Offer local, List<Offer> remotes, Interfaces interfaces) {
        InetAddress own = Gids.toAddress(local.gid());
        OptionalInt prefixLength = interfaces.prefixLength(own);
        // The probe also fills the neighbour cache, without which the move to RTR fails.
        List<Candidate> answered = remotes.stream()
                .filter(remote -> prefixLength.isPresent() && interfaces.reaches(own, Gids.toAddress(remote.gid())))
                .map(remote -> candidate(local, remote, true))
                .toList();
        if (!answered.isEmpty() || own.isLinkLocalAddress()) {
            return answered;
        }
        // A firewall may swallow the probe. A subnet with just one of the peer's ports in it is evidence enough.
        List<Candidate> sameSubnet = remotes.stream()
                .map(remote -> candidate(local, remote, false))
                .filter(candidate ->
                        candidate.commonBits() >= IPV4_MAPPING_BITS + prefixLength.orElse(ASSUMED_PREFIX_LENGTH))
                .toList();
        return sameSubnet.size() == 1 ? sameSubnet : List.of();
    }

    private static Candidate candidate(Offer local, Offer remote, boolean answered) {
        BigInteger differences = new BigInteger(local.gid(), 16).xor(new BigInteger(remote.gid(), 16));
        return new Candidate(new Pair(local, remote), answered, 128 - differences.bitLength());
    }
}
