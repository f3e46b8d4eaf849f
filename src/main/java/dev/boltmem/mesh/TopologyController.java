package dev.boltmem.mesh;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.boltmem.common.NodeIdentity;
import dev.boltmem.link.Transport;
import io.swagger.v3.oas.annotations.media.Schema;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

@RestController
class TopologyController {
    @JsonInclude(JsonInclude.Include.NON_NULL)
    @Schema(name = "TopologyLink")
    record LinkView(
            String from,
            String to,

            @Schema(
                    implementation = String.class,
                    allowableValues = {"rdma", "tcp"})
            Transport transport,

            @Schema(allowableValues = {"up", "down"}) String state,
            @Nullable String fromDevice,
            @Nullable String toDevice) {}

    @Schema(name = "Topology")
    record TopologyView(Set<String> nodes, List<LinkView> links) {}

    private final NodeIdentity self;
    private final Topology topology;

    TopologyController(NodeIdentity self, Topology topology) {
        this.self = self;
        this.topology = topology;
    }

    @GetMapping("/topology")
    TopologyView getTopology() {
        Graph graph = topology.graph();
        Set<String> nodes = graph.reachableFrom(self.name());
        List<LinkView> links = new ArrayList<>();
        for (String from : nodes) {
            graph.edgesOf(from).stream()
                    .filter(edge -> from.compareTo(edge.to()) < 0 || !nodes.contains(edge.to()))
                    .forEach(edge -> links.add(new LinkView(
                            from,
                            edge.to(),
                            edge.transport(),
                            graph.isUp(from, edge) ? "up" : "down",
                            edge.device(),
                            edge.toDevice())));
        }
        return new TopologyView(nodes, links);
    }
}
