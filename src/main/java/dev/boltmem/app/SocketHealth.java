package dev.boltmem.app;

import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.stereotype.Component;

/** Down while the socket cannot be restored. It is in neither probe: a restart would lose every region. */
@Component
final class SocketHealth implements HealthIndicator {
    private final Broker broker;

    SocketHealth(Broker broker) {
        this.broker = broker;
    }

    @Override
    public Health health() {
        return (broker.workers.socketProblem() == null ? Health.up() : Health.down()).build();
    }
}
