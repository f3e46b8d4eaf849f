package dev.boltmem.rdma;

import dev.boltmem.web.openapi.Replies;
import org.springframework.http.HttpStatus;
import org.springframework.web.bind.annotation.DeleteMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.ResponseStatus;
import org.springframework.web.bind.annotation.RestController;

@RestController
@RequestMapping("/connections")
class ConnectionController {
    private final Connections connections;

    ConnectionController(Connections connections) {
        this.connections = connections;
    }

    @PostMapping
    @ResponseStatus(HttpStatus.CREATED)
    @Replies(errors = "requirement_not_met link_failed")
    Connections.View createConnection(@RequestBody Connections.Request request) {
        return connections.open(request);
    }

    @DeleteMapping("/{id}")
    @ResponseStatus(HttpStatus.NO_CONTENT)
    @Replies(errors = "connection_not_found")
    void deleteConnection(@PathVariable String id) {
        connections.close(id);
    }
}
