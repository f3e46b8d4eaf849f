package dev.boltmem.rdma;

import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.rdma.process.Gids;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class CableFinderTest {
    /** This machine's addresses, all with one prefix length, and the cables over which a probe is answered. */
    private record Wires(List<Offer> own, int prefix, Map<String, String> answers) implements CableFinder.Interfaces {
        @Override
        public OptionalInt prefixLength(InetAddress local) {
            return own.stream().anyMatch(port -> port.device().equals(local.getHostAddress()))
                    ? OptionalInt.of(prefix)
                    : OptionalInt.empty();
        }

        @Override
        public boolean reaches(InetAddress local, InetAddress remote) {
            return remote.getHostAddress().equals(answers.get(local.getHostAddress()));
        }
    }

    private static List<Offer> ports(boolean thunderbolt, String... addresses) {
        return Stream.of(addresses)
                .map(ip -> new Offer(ip, 1, Gids.parse(ip), thunderbolt, true))
                .toList();
    }

    private static List<String> match(List<Offer> locals, List<Offer> remotes, Wires wires) {
        return CableFinder.match(locals, remotes, wires).stream()
                .map(pair -> pair.local().device() + " " + pair.remote().device())
                .toList();
    }

    @Test
    void selfAssignedAddressesArePairedOnlyByProbe() {
        List<Offer> locals = ports(true, "169.254.1.1", "169.254.7.7");
        List<Offer> remotes = ports(true, "169.254.1.2");

        assertThat(match(locals, remotes, new Wires(locals, 16, Map.of()))).isEmpty();
        assertThat(match(locals, remotes, new Wires(locals, 16, Map.of("169.254.7.7", "169.254.1.2"))))
                .containsExactly("169.254.7.7 169.254.1.2");
    }

    @Test
    void inAMeshPortsThatLeadToAThirdMacAreLeftAlone() {
        List<Offer> locals = ports(true, "192.168.0.5", "192.168.0.1");
        List<Offer> remotes = ports(true, "192.168.0.2", "192.168.0.9");

        assertThat(match(locals, remotes, new Wires(locals, 30, Map.of()))).containsExactly("192.168.0.1 192.168.0.2");
        assertThat(match(locals, remotes, new Wires(locals, 24, Map.of())))
                .as("one subnet proves nothing")
                .isEmpty();
    }

    @Test
    void aSecondBrokerOnTheSameMacIsNotAtTheOtherEndOfACable() {
        List<Offer> own = ports(true, "10.0.1.1", "10.0.2.1");
        for (String answering : List.of("10.0.1.1", "10.0.2.1")) {
            assertThat(match(own.subList(0, 1), own, new Wires(own, 24, Map.of("10.0.1.1", answering))))
                    .isEmpty();
        }
        List<Offer> card = ports(false, "10.0.1.1");
        assertThat(match(card, card, new Wires(card, 24, Map.of())))
                .as("a card has loopback")
                .hasSize(1);
    }

    @Test
    void switchedPortsArePairedWithTheClosestAndNeverWithThunderbolt() {
        Wires none = new Wires(List.of(), 24, Map.of());
        assertThat(match(ports(false, "10.1.0.1", "10.2.0.1"), ports(false, "10.2.0.2", "10.1.0.2"), none))
                .containsExactlyInAnyOrder("10.1.0.1 10.1.0.2", "10.2.0.1 10.2.0.2");
        assertThat(match(ports(false, "10.1.0.1"), ports(true, "10.1.0.2"), none))
                .isEmpty();
    }

    @Test
    void theSystemProbeTakesARefusalForAnAnswer() throws IOException {
        InetAddress loopback = Gids.toAddress(Gids.parse("127.0.0.1"));
        SystemInterfaces interfaces;
        try (ServerSocket listener = new ServerSocket(0, 1, loopback)) {
            interfaces = new SystemInterfaces(listener.getLocalPort());
            assertThat(interfaces.reaches(loopback, loopback)).isTrue();
        }
        assertThat(interfaces.reaches(loopback, loopback)).isTrue();
        assertThat(interfaces.prefixLength(loopback)).hasValue(8);
        assertThat(interfaces.reaches(InetAddress.getByName("192.0.2.1"), loopback))
                .as("no such interface")
                .isFalse();
    }
}
