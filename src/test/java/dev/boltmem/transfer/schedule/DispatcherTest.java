package dev.boltmem.transfer.schedule;

import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.common.Code;
import dev.boltmem.common.Problem;
import dev.boltmem.concurrent.Futures;
import dev.boltmem.concurrent.Serial;
import dev.boltmem.link.Batch;
import dev.boltmem.link.Link;
import dev.boltmem.link.Transport;
import dev.boltmem.transfer.protocol.Segments;
import io.micrometer.core.instrument.MockClock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class DispatcherTest {
    private static final long BATCH_BYTES = 10;
    private static final long TIMEOUT_MS = 1000;

    /** Keeps its batches until the test settles them. */
    private static final class ManualLink implements Link {
        final List<Batch> batches = new ArrayList<>();
        final int window;
        boolean up = true;

        ManualLink(int window) {
            this.window = window;
        }

        /** Each batch as its lease and its offset. */
        List<String> asked() {
            return batches.stream()
                    .map(batch -> batch.lease() + "@" + batch.sourceOffset(0))
                    .toList();
        }

        void succeedAll() {
            for (int i = 0; i < batches.size(); i++) {
                batches.get(i).succeed();
            }
        }

        @Override
        public Transport transport() {
            return Transport.LOCAL;
        }

        @Override
        public boolean isUp() {
            return up;
        }

        @Override
        public int window() {
            return window;
        }

        @Override
        public BatchLimit batchLimit(long transferBytes) {
            return new BatchLimit(BATCH_BYTES, 1);
        }

        @Override
        public void fetch(Batch batch) {
            batches.add(batch);
        }

        @Override
        public View view() {
            throw new UnsupportedOperationException();
        }
    }

    private final MockClock clock = new MockClock();
    private final Serial serial = new Serial();
    private final List<Link> links = new ArrayList<>();
    private final Dispatcher dispatcher = new Dispatcher(() -> links, serial);

    private ManualLink link(int window) {
        ManualLink link = new ManualLink(window);
        links.add(link);
        return link;
    }

    private Flow start(long lease, int batches) {
        Flow flow =
                new Flow(new Route(null, null), lease, Segments.whole(batches * BATCH_BYTES), null, TIMEOUT_MS, clock);
        serial.execute(() -> dispatcher.add(flow));
        return flow;
    }

    private void pass(long ms) {
        clock.add(Duration.ofMillis(ms));
        serial.execute(() -> dispatcher.checkProgress(clock.monotonicTime()));
    }

    private static Code failureOf(Flow flow) {
        assertThat(flow.over()).isCompletedExceptionally();
        List<Code> codes = new ArrayList<>();
        Futures.then(flow.over(), done -> {}, problem -> codes.add(problem.code()));
        return codes.get(0);
    }

    @Test
    void aFlowIsSpreadOverAllLinksWithinTheirWindows() {
        ManualLink wide = link(2);
        ManualLink narrow = link(1);
        Flow flow = start(1, 4);
        assertThat(wide.asked()).containsExactly("1@0", "1@20");
        assertThat(narrow.asked()).containsExactly("1@10");

        narrow.succeedAll();
        assertThat(narrow.asked()).containsExactly("1@10", "1@30");
        assertThat(flow.allAsked()).isDone();
        assertThat(flow.over()).isNotDone();

        wide.succeedAll();
        assertThat(flow.over()).isCompleted();
        assertThat(flow.bytesDone()).isEqualTo(40);
        assertThat(dispatcher.isIdle()).isTrue();
    }

    @Test
    void aNewFlowGoesNextAndThenTheyTakeTurns() {
        ManualLink link = link(1);
        start(1, 4);
        start(2, 2);
        link.succeedAll();
        assertThat(link.asked()).containsExactly("1@0", "2@0", "1@10", "2@10", "1@20", "1@30");
    }

    @Test
    void aFailedBatchGoesToAnotherLinkWhenOneComesUp() {
        ManualLink failing = link(1);
        Flow flow = start(1, 2);
        failing.up = false;
        failing.batches.get(0).fail(Problem.of(Code.LINK_FAILED, "Cut."));
        assertThat(flow.over()).isNotDone();

        ManualLink fresh = link(1);
        serial.execute(dispatcher::linksChanged);
        fresh.succeedAll();
        assertThat(fresh.asked()).containsExactly("1@0", "1@10");
        assertThat(flow.over()).isCompleted();
    }

    @Test
    void aStoppedFlowEndsOnlyOnceItsBatchesHaveSettled() {
        ManualLink link = link(2);
        Flow flow = start(1, 4);
        serial.execute(() -> dispatcher.stop(flow, Problem.of(Code.TRANSFER_CANCELLED, "Cancelled.")));
        assertThat(link.batches).allMatch(batch -> batch.unwanted().isDone());

        link.batches.get(0).fail(Problem.of(Code.REGION_FAILED, "A later reason."));
        assertThat(flow.over()).isNotDone();
        link.batches.get(1).succeed();
        assertThat(failureOf(flow)).isEqualTo(Code.TRANSFER_CANCELLED);
        assertThat(link.batches).hasSize(2);
    }

    @Test
    void aFailureOfTheSourceEndsItsFlowAndNoOther() {
        ManualLink link = link(1);
        Flow failing = start(1, 2);
        Flow other = start(2, 1);
        link.batches.get(0).fail(Problem.of(Code.REGION_FAILED, "It failed."));
        link.succeedAll();
        assertThat(failureOf(failing)).isEqualTo(Code.REGION_FAILED);
        assertThat(other.over()).isCompleted();
    }

    @Test
    void waitingForATurnOnAMovingLinkIsNoTimeoutButAQuietLinkIs() {
        ManualLink link = link(1);
        Flow moving = start(1, 1);
        Flow waiting = start(2, 1);
        Batch batch = link.batches.get(0);
        for (int i = 0; i < 5; i++) {
            batch.progressed();
            pass(TIMEOUT_MS / 2);
        }
        assertThat(batch.unwanted()).isNotDone();
        assertThat(waiting.over()).isNotDone();

        pass(TIMEOUT_MS + 1);
        assertThat(failureOf(waiting)).isEqualTo(Code.TRANSFER_TIMEOUT);
        assertThat(moving.over()).isNotDone();
        batch.fail(Problem.of(Code.LINK_FAILED, "No longer wanted."));
        assertThat(failureOf(moving)).isEqualTo(Code.TRANSFER_TIMEOUT);
    }
}
