package dev.boltmem.client;

import static org.assertj.core.api.Assertions.assertThat;

import dev.boltmem.testing.Eventually;
import dev.boltmem.testing.TestBroker;
import org.junit.jupiter.api.AfterEach;

/** Gives each test a connection that shares memory and one that has only HTTP. */
abstract class ClientTestBase {
    static final TestBroker HERE = SharedBrokers.HERE;
    static final TestBroker THERE = SharedBrokers.THERE;
    static final Wait PATIENTLY = Wait.upTo(Eventually.PATIENCE);
    static final int MIB = 1 << 20;

    final Broker broker = Broker.connect(options().local(true));
    final Broker remote = Broker.connect(options().local(false));

    static ConnectOptions options() {
        return ConnectOptions.defaults().url(HERE.url());
    }

    Broker connection(boolean local) {
        return local ? broker : remote;
    }

    long figure(String name) {
        return remote.node().number(name);
    }

    void awaitFigure(String name, long value) {
        Eventually.holds(() -> assertThat(figure(name)).as(name).isEqualTo(value));
    }

    @AfterEach
    void emptyOut() {
        broker.close();
        remote.close();
        SharedBrokers.emptyOut();
    }
}
