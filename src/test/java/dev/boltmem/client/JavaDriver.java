package dev.boltmem.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.ObjectNode;

/** Java's side of {@link ClientScenariosTest}: makes a call that is in Python's words, and describes the outcome. */
final class JavaDriver implements ClientScenariosTest.Driver {
    private static final JsonMapper JSON = JsonMapper.shared();

    private final Map<String, Object> objects = new HashMap<>();

    @Override
    public JsonNode call(String target, String method, JsonNode arguments, String result) {
        ObjectNode outcome = JSON.createObjectNode();
        try {
            Object object = objects.get(target);
            Object value;
            if (object instanceof Broker broker) {
                value = call(broker, method, arguments);
            } else if (object instanceof Region region) {
                value = call(region, method, arguments);
            } else if (object instanceof Transfer transfer) {
                value = call(transfer, method, arguments);
            } else if (object instanceof Broadcast broadcast) {
                value = call(broadcast, method, arguments);
            } else {
                value = Broker.connect(ConnectOptions.defaults()
                        .url(arguments.get("url").asString())
                        .local(arguments.get("local").asBoolean()));
            }
            objects.put(result, value);
            return outcome.set("returned", describe(value));
        } catch (BoltmemException error) {
            return outcome.put("message", error.getMessage()).set("raised", describe(error));
        }
    }

    private Object call(Broker broker, String method, JsonNode given) {
        Function<String, String> text = name -> given.get(name).asString();
        return switch (method) {
            case "create" -> broker.create(spec(given));
            case "open" -> broker.open(text.apply("ref"), waitOf(given));
            case "get" ->
                given.has("node")
                        ? broker.get(text.apply("ref"), text.apply("node"), waitOf(given))
                        : broker.get(text.apply("ref"), waitOf(given));
            case "regions" ->
                (given.has("search") || given.has("order") || given.has("node")
                                ? broker.regions(listOptions(given))
                                : broker.regions(labels(given)))
                        .toList();
            case "delete" ->
                nothing(
                        given.has("node")
                                ? () -> broker.delete(text.apply("ref"), text.apply("node"))
                                : () -> broker.delete(text.apply("ref")));
            case "push" ->
                given.get("region").isObject()
                        ? broker.push(region(given.get("region")), text.apply("node"), transferOptions(given))
                        : broker.push(text.apply("region"), text.apply("node"), transferOptions(given));
            case "pull" -> broker.pull(text.apply("region"), text.apply("node"), transferOptions(given));
            case "copy" -> broker.copy(text.apply("region"), text.apply("destination"), transferOptions(given));
            case "transfer" -> broker.transfer(text.apply("transfer_id"));
            case "transfers" -> broker.transfers();
            case "push_to_all" -> broker.pushToAll(text.apply("region"), broadcastOptions(given));
            case "pull_model" -> broker.pullModel(text.apply("name"), text.apply("node"), broadcastOptions(given));
            case "broadcast" -> broker.broadcast(text.apply("broadcast_id"));
            case "models" -> broker.models();
            case "tensors" -> broker.tensors(text.apply("name"));
            case "unload" -> nothing(() -> broker.unload(text.apply("name")));
            case "node" -> broker.node();
            case "holds" -> broker.holds();
            case "peers" -> broker.peers();
            case "topology" -> broker.topology();
            case "health" -> broker.health();
            case "close" -> nothing(broker::close);
            default -> throw new IllegalArgumentException(method);
        };
    }

    private Object call(Region region, String method, JsonNode given) {
        long offset = given.path("offset").asLong(0);
        return switch (method) {
            case "read" -> new String(region.read(offset, given.get("length").asInt()), UTF_8);
            case "write" ->
                nothing(() -> region.write(offset, given.get("data").asString().getBytes(UTF_8)));
            case "refresh" -> region.refresh();
            case "wait" -> region.await(waitOf(given));
            case "checksum" -> region.checksum(seconds(given.get("timeout")));
            case "seal" -> region.seal();
            case "signal" -> region.signal(given.get("value").asLong());
            case "fail" -> region.fail(given.get("reason").asString());
            case "renew" -> region.renew(given.get("ttl_seconds").asLong());
            case "keep" ->
                region.keep(given.path("others").valueStream().map(this::region).toArray(Region[]::new));
            case "delete" -> nothing(region::delete);
            case "close" -> nothing(region::close);
            default -> throw new IllegalArgumentException(method);
        };
    }

    private static Object call(Transfer transfer, String method, JsonNode given) {
        return switch (method) {
            case "wait" -> given.has("timeout") ? transfer.await(seconds(given.get("timeout"))) : transfer.await();
            case "refresh" -> transfer.refresh();
            case "cancel" -> transfer.cancel();
            default -> throw new IllegalArgumentException(method);
        };
    }

    private static Object call(Broadcast broadcast, String method, JsonNode given) {
        return switch (method) {
            case "wait" -> given.has("timeout") ? broadcast.await(seconds(given.get("timeout"))) : broadcast.await();
            case "refresh" -> broadcast.refresh();
            case "cancel" -> broadcast.cancel();
            default -> throw new IllegalArgumentException(method);
        };
    }

    private static RegionSpec spec(JsonNode given) {
        JsonNode size = given.path("size");
        RegionSpec spec = given.has("shape")
                ? RegionSpec.ofShape(given.get("dtype").asString(), JSON.treeToValue(given.get("shape"), long[].class))
                : size.isString() ? RegionSpec.ofSize(size.asString()) : RegionSpec.ofSize(size.asLong());
        for (var label : labels(given).entrySet()) {
            spec = spec.label(label.getKey(), label.getValue());
        }
        for (var option : given.properties()) {
            spec = switch (option.getKey()) {
                case "name" -> spec.name(option.getValue().asString());
                case "dtype" -> spec.dtype(option.getValue().asString());
                case "ttl_seconds" -> spec.ttlSeconds(option.getValue().asLong());
                case "size", "shape", "labels" -> spec;
                default -> throw new IllegalArgumentException(option.getKey());
            };
        }
        return spec;
    }

    private static TransferOptions transferOptions(JsonNode given) {
        TransferOptions options = TransferOptions.defaults();
        for (var option : given.properties()) {
            JsonNode value = option.getValue();
            options = switch (option.getKey()) {
                case "destination" -> options.to(value.asString());
                case "create" -> options.create(value.asBoolean());
                case "ttl_seconds" -> options.ttlSeconds(value.asLong());
                case "follow" -> options.follow(value.asBoolean());
                case "segments" ->
                    options.segments(value.valueStream()
                            .map(row -> JSON.treeToValue(row, long[].class))
                            .map(row -> new Segment(row[0], row[1], row[2]))
                            .toList());
                case "signal" -> options.signal(value.asLong());
                case "seal" -> options.seal(value.asBoolean());
                case "transport" -> options.transport(value.asString());
                case "timeout_ms" -> options.timeoutMs(value.asLong());
                case "wait" -> options.firstWait(seconds(value));
                case "region", "node" -> options;
                default -> throw new IllegalArgumentException(option.getKey());
            };
        }
        return options;
    }

    private static BroadcastOptions broadcastOptions(JsonNode given) {
        BroadcastOptions options = BroadcastOptions.defaults();
        for (var option : given.properties()) {
            options = switch (option.getKey()) {
                case "nodes" -> options.nodes(JSON.treeToValue(option.getValue(), String[].class));
                case "transport" -> options.transport(option.getValue().asString());
                case "timeout_ms" -> options.timeoutMs(option.getValue().asLong());
                case "region", "name", "node" -> options;
                default -> throw new IllegalArgumentException(option.getKey());
            };
        }
        return options;
    }

    private static Wait waitOf(JsonNode given) {
        return new Wait(
                seconds(given.path("timeout")),
                given.path("signal").asLong(0),
                given.path("sealed").asBoolean(false));
    }

    private static Duration seconds(JsonNode value) {
        return Duration.ofMillis(Math.round(value.asDouble(0) * 1000));
    }

    private static ListOptions listOptions(JsonNode given) {
        ListOptions options = ListOptions.defaults()
                .search(given.path("search").stringValue(null))
                .newestFirst(given.path("order").asString("").equals("newest"))
                .node(given.path("node").stringValue(null));
        for (var label : labels(given).entrySet()) {
            options = options.label(label.getKey(), label.getValue());
        }
        return options;
    }

    private static Map<String, String> labels(JsonNode given) {
        Map<String, String> labels = new HashMap<>();
        given.path("labels").forEachEntry((key, value) -> labels.put(key, value.asString()));
        return labels;
    }

    private Region region(JsonNode reference) {
        return (Region) objects.get(reference.get("object").asString());
    }

    private static Object nothing(Runnable call) {
        call.run();
        return Optional.empty();
    }

    /** Through the getters, so that they are tested too. */
    private static JsonNode describe(Object value) {
        if (value instanceof Broker broker) {
            return members("local", broker.isLocal());
        } else if (value instanceof Region region) {
            return members("id", region.id(), "name", region.name(), "node", region.node(), "size", region.size())
                    .setAll(members("dtype", region.dtype(), "shape", region.shape(), "labels", region.labels()))
                    .setAll(members("sealed", region.isSealed(), "signal_value", region.signalValue()))
                    .setAll(members("failure", region.failure(), "expires_at", region.expiresAt()));
        } else if (value instanceof Transfer transfer) {
            return members("id", transfer.id(), "state", transfer.state(), "error", transfer.error())
                    .setAll(members("bytes", transfer.bytes(), "bytes_done", transfer.bytesDone()))
                    .setAll(members("transport", transfer.transport(), "route", transfer.route()))
                    .setAll(members("destination_id", transfer.destinationId()));
        } else if (value instanceof Broadcast broadcast) {
            return members("id", broadcast.id(), "state", broadcast.state(), "error", broadcast.error())
                    .setAll(members("bytes", broadcast.bytes(), "bytes_done", broadcast.bytesDone()))
                    .setAll(members("bytes_skipped", broadcast.bytesSkipped(), "nodes", broadcast.nodes()));
        } else if (value instanceof Broadcast.Delivery delivery) {
            return members("node", delivery.node(), "from", delivery.from(), "state", delivery.state());
        } else if (value instanceof Transfer.State state) {
            return describe(state.name().toLowerCase(Locale.ROOT));
        } else if (value instanceof BoltmemException error) {
            return describe(error.getClass().getSimpleName().replaceFirst("Exception$", ""));
        } else if (value instanceof JsonObject json) {
            return JSON.readTree(json.toString());
        } else if (value instanceof Optional<?> optional) {
            return optional.map(JavaDriver::describe).orElse(JSON.nullNode());
        } else if (value instanceof List<?> list) {
            return JSON.valueToTree(list.stream().map(JavaDriver::describe).toList());
        }
        return JSON.valueToTree(value);
    }

    private static ObjectNode members(Object... namesAndValues) {
        ObjectNode members = JSON.createObjectNode();
        for (int i = 0; i < namesAndValues.length; i += 2) {
            members.set((String) namesAndValues[i], describe(namesAndValues[i + 1]));
        }
        return members;
    }
}
