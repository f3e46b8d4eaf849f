package dev.boltmem.rdma;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class EncryptedSideChannelTest extends TwoMacs {
    @Test
    void carriesALinkAndEndsWithItsProcess() {
        startLinked("boltmem.peer-encryption=all");
        assertThat(pushChecked("rdma").get("transport").asString()).isEqualTo("rdma");

        ProcessHandle.of(port(b).get("pid").asLong()).orElseThrow().destroyForcibly();

        awaitRecovery(2);
    }
}
