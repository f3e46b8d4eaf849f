package dev.boltmem.rdma;

import dev.boltmem.testing.TestBroker;
import dev.boltmem.transfer.LinkConformance;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Tag;

/** The conformance suite on real verbs, once for each kind of queue pair. */
@Tag("rdma")
class VerbsLinkTest {
    abstract static class ToSpoke extends LinkConformance {
        final VerbsRig rig = VerbsRig.get();

        @Override
        protected TestBroker near() {
            return rig.hub;
        }

        @Override
        protected String transport() {
            return "rdma";
        }
    }

    @Nested
    class Unreliable extends ToSpoke {
        @Override
        protected TestBroker far() {
            return rig.uc;
        }
    }

    @Nested
    class Reliable extends ToSpoke {
        @Override
        protected TestBroker far() {
            return rig.rc;
        }
    }
}
