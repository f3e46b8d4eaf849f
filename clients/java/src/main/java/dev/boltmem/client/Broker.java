package dev.boltmem.client;

import dev.boltmem.client.internal.concurrent.Background;
import dev.boltmem.client.internal.concurrent.Deadline;
import dev.boltmem.client.internal.http.HttpExchange;
import dev.boltmem.client.internal.http.Target;
import dev.boltmem.client.internal.session.Windows;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The connection to one broker. Any number of threads may use it. A {@code ref} is a region's id or its name. */
public final class Broker implements AutoCloseable {
    private static final int MAX_TRANSFER_LIST = 10_000;
    private static final int DEFAULT_CHUNK_TOKENS = 256;

    private final Client client;
    private final ModelCatalog catalog;
    private final CacheConnections cacheConnections;

    private Broker(Client client, ConnectOptions options) {
        this.client = client;
        cacheConnections = new CacheConnections(options.local(client.isLocal()).reconnect(false));
        catalog = new ModelCatalog(client);
    }

    /** Connects to BOLTMEM_URL, or to http://127.0.0.1:7470. */
    public static Broker connect() {
        return connect(ConnectOptions.defaults());
    }

    public static Broker connect(String url) {
        return connect(ConnectOptions.defaults().url(url));
    }

    /** Connects over REST, and over the broker's Unix socket too if that is within reach. */
    public static Broker connect(ConnectOptions options) {
        return new Broker(Client.connect(options), options);
    }

    public String url() {
        return client.url;
    }

    /** Whether this process can map the broker's memory. */
    public boolean isLocal() {
        return client.isLocal();
    }

    /** The region is deleted when this connection ends, unless it is kept. Over HTTP alone it has no owner, and stays. */
    public Region create(RegionSpec spec) {
        if (!isLocal()) {
            return new Region(client, client.call("POST", Target.of("/regions"), spec.body));
        }
        JsonObject request = JsonObject.EMPTY.with("region", spec.body).with("zeroed", spec.zeroed);
        return Windows.reclaimingIfFull(() -> hold("create", request));
    }

    public Region open(String ref) {
        return open(ref, Wait.NONE);
    }

    /** Holds a region, after waiting for it to exist and to meet the conditions. */
    public Region open(String ref, Wait wait) {
        if (!isLocal()) {
            return get(ref, wait).unlessFailed();
        }
        try {
            Region region = hold("open", JsonObject.EMPTY.with("region", ref));
            if (wait.isMetBy(region)) {
                return region;
            }
            region.close();
        } catch (ApiException.RegionNotFound missing) {
            if (wait.timeout().isZero()) {
                throw missing;
            }
        }
        return hold(
                "open",
                JsonObject.EMPTY.with(
                        "region", client.awaitRegion(ref, null, wait).text("id")));
    }

    /** Cancelling the future ends the wait. */
    public CompletableFuture<Region> openAsync(String ref, Wait wait) {
        return Background.supply(() -> open(ref, wait), Region::close);
    }

    /** Like {@link #open(String)}, but takes no hold until the region's memory is used. */
    public Region get(String ref) {
        return get(ref, Wait.NONE);
    }

    public Region get(String ref, Wait wait) {
        return new Region(client, client.awaitRegion(ref, null, wait));
    }

    /** Looks on a peer. */
    public Region get(String ref, String node, Wait wait) {
        return new Region(client, client.awaitRegion(ref, node, wait));
    }

    public CompletableFuture<Region> getAsync(String ref, String node, Wait wait) {
        return Background.supply(() -> get(ref, node, wait), Region::close);
    }

    public Stream<Region> regions() {
        return regions(Map.of());
    }

    /** The regions that have all these labels, oldest first, fetched a page at a time. It takes no holds. */
    public Stream<Region> regions(Map<String, String> labels) {
        ListOptions options = ListOptions.defaults();
        for (Map.Entry<String, String> label : labels.entrySet()) {
            options = options.label(label.getKey(), label.getValue());
        }
        return regions(options);
    }

    /** Like {@link #regions(Map)}, but can also search, give the newest first, and ask a peer. */
    public Stream<Region> regions(ListOptions options) {
        Target first = options.firstPage();
        return Stream.iterate(
                        client.get(first),
                        Objects::nonNull,
                        page -> page.has("next") ? client.get(first.with("after", page.text("next"))) : null)
                .flatMap(page -> page.objects("regions").stream())
                .map(info -> new Region(client, info));
    }

    /** Holds on the region go on. */
    public void delete(String ref) {
        client.call("DELETE", Target.of("regions", ref), null);
    }

    /** Deletes a region on a peer. */
    public void delete(String ref, String node) {
        client.call("DELETE", Target.of("regions", ref).with("node", node), null);
    }

    /** Starts a copy to a peer. */
    public Transfer push(Region region, String node, TransferOptions options) {
        return start(side(region.id(), region.node()), region.name().orElse(null), node, options);
    }

    public Transfer push(String ref, String node, TransferOptions options) {
        return start(ref, client.node, node, options);
    }

    /** Starts a copy from a peer. */
    public Transfer pull(String ref, String node, TransferOptions options) {
        return start(ref, node, client.node, options);
    }

    /** Starts a copy within this node. */
    public Transfer copy(String ref, String destination, TransferOptions options) {
        return start(ref, client.node, client.node, options.to(destination));
    }

    public Transfer transfer(String id) {
        return new Transfer(client, client.get(Target.of("transfers", id)));
    }

    /** The running and the recent ones, newest first. */
    public List<Transfer> transfers() {
        return client.get(Target.of("/transfers").with("limit", MAX_TRANSFER_LIST)).objects("transfers").stream()
                .map(info -> new Transfer(client, info))
                .toList();
    }

    public Broadcast pushToAll(String ref) {
        return pushToAll(ref, BroadcastOptions.defaults());
    }

    /** Starts to put a sealed region or a loaded model on other nodes. What a node already has is skipped. */
    public Broadcast pushToAll(String ref, BroadcastOptions options) {
        return Broadcast.start(client, options.fields.with("region", ref));
    }

    /** Starts to fetch a whole model from a peer. What is here already is skipped. */
    public Broadcast pullModel(String name, String node, BroadcastOptions options) {
        return Broadcast.start(client, options.fields.with("region", name).with("from", node));
    }

    public Broadcast broadcast(String id) {
        return new Broadcast(client, client.get(Target.of("broadcasts", id)));
    }

    /**
     * Puts a folder under each node's {@code models-dir}, whole or not at all. One node's failure stops no other, and is
     * in its result. It throws {@link IOException} if the folder cannot be read, or changes meanwhile.
     */
    public List<SyncResult> sync(Path folder, SyncOptions options) throws IOException {
        return new FolderSync(this, client, folder, options).run();
    }

    public Weights loadModel(String source) {
        return loadModel(source, LoadOptions.defaults());
    }

    /**
     * Puts a folder, a file, or a hub id from the hub's local cache in shared memory with its small files, unless it is
     * there already. If it fails or is interrupted, it leaves nothing behind.
     */
    public Weights loadModel(String source, LoadOptions options) {
        return new ModelLoader(this, catalog, options).load(source);
    }

    public Weights loadSafetensors(Path path, String name) {
        return loadSafetensors(path, name, (bytesDone, bytes) -> {});
    }

    /** Like {@link #loadModel}, but takes the weights alone, and the name must be free. */
    public Weights loadSafetensors(Path path, String name, Progress progress) {
        return new Models(this, catalog).loadSafetensors(path, name, progress);
    }

    public Weights tensors(String name) {
        return tensors(name, Duration.ZERO);
    }

    /** Holds a model by its name or hub id, after waiting up to this long for it to be loaded or pushed here. */
    public Weights tensors(String name, Duration timeout) {
        Deadline deadline = Client.deadline(timeout);
        return Weights.open(this, catalog.nameOf(name, deadline), deadline);
    }

    /** Each node's copy of each model. */
    public List<JsonObject> models() {
        return modelListing(null, null).objects("models");
    }

    /** Has the {@code models} with this name or hub id on this node, and the {@code unanswered} nodes. Null means all. */
    public JsonObject modelListing(@Nullable String name, @Nullable String node) {
        return catalog.list(name, node);
    }

    /** Deletes a model from this node, or what a push that was cut short left of one. Windows stay valid. */
    public void unload(String name) {
        new Models(this, catalog).unload(name);
    }

    /** Unloads a model on a peer. */
    public void unload(String name, String node) {
        client.call("DELETE", Target.of("/models").with("name", name).with("node", node), null);
    }

    public PrefixCache prefixCache(Map<String, String> identity) {
        return prefixCache(identity, DEFAULT_CHUNK_TOKENS);
    }

    /** The identity names everything but the tokens that shapes an entry's bytes, such as the weights and the layout. */
    public PrefixCache prefixCache(Map<String, String> identity, int chunkTokens) {
        return new PrefixCache(cacheConnections, new CacheKeys(identity, chunkTokens));
    }

    /** Has this node's {@code entries}, {@code bytes}, {@code hits}, {@code misses} and more. */
    public JsonObject cacheStatus() {
        return client.get(Target.of("/cache"));
    }

    /**
     * Removes the entries of an identity, which is in hex, or all if it is null. The answer has how many {@code entries}
     * and {@code diskEntries} went, and the {@code unanswered} nodes.
     */
    public JsonObject clearCache(@Nullable String identity, boolean everywhere) {
        Target target = Target.of("/cache").with("identity", identity).with("everywhere", everywhere ? true : null);
        return client.call("DELETE", target, null);
    }

    /** Has {@code node}, {@code version}, {@code capacityBytes}, {@code usedBytes} and more. */
    public JsonObject node() {
        return client.get(Target.of("/node"));
    }

    /** A worker's has its {@code pid}, and the name of its {@code process} if that is known. */
    public List<JsonObject> holds() {
        client.awaitReleases();
        return client.get(Target.of("/holds")).objects("holds");
    }

    /** Gives the broker's empty slabs back to the system now. The answer has how many {@code slabs} and {@code bytes}. */
    public JsonObject trim() {
        client.awaitReleases();
        return client.call("POST", Target.of("/slabs/trim"), null);
    }

    public List<JsonObject> peers() {
        return client.get(Target.of("/peers")).objects("peers");
    }

    /** Has every node forget a peer that is gone for good. The answer lists those that did, and the unanswered. */
    public JsonObject forgetPeer(String node) {
        return client.call("DELETE", Target.of("peers", node), null);
    }

    /** Has the names of the {@code nodes} within reach, and the {@code links} between them. */
    public JsonObject topology() {
        return client.get(Target.of("/topology"));
    }

    public JsonObject devices() {
        return client.get(Target.of("/devices"));
    }

    /** The health report, whether its {@code status} is {@code UP} or not. */
    public JsonObject health() {
        return client.overHttp(http -> {
            try (HttpExchange exchange = http.start("GET", Target.of("/actuator/health"), "", 0)) {
                if (exchange.response().status() != 503) {
                    exchange.expectSuccess();
                }
                return exchange.json();
            }
        });
    }

    /** In Prometheus's text format. */
    public String metrics() {
        return client.overHttp(http -> {
            try (HttpExchange exchange = http.start("GET", Target.of("/actuator/prometheus"), "", 0)) {
                exchange.expectSuccess();
                return exchange.text();
            }
        });
    }

    /** Pairs the caller's own RC queue pair with one of the broker's, for one-sided use of an rkey. Experimental. */
    public Connection createConnection(ConnectionSpec spec) {
        return Connection.of(client.call("POST", Target.of("/connections"), spec.body));
    }

    public void deleteConnection(String id) {
        client.call("DELETE", Target.of("connections", id), null);
    }

    /** Ends the waits, closes every region, and deletes those made here and not kept. Windows stay valid. */
    @Override
    public void close() {
        cacheConnections.close();
        client.close();
    }

    @Override
    public String toString() {
        return "Broker " + client.node + " at " + url() + (isLocal() ? ", local" : ", HTTP only");
    }

    private Region hold(String op, JsonObject request) {
        return new Region(client, client.session().hold(op, request));
    }

    private Transfer start(String ref, String from, String to, TransferOptions options) {
        boolean needsLookup = Target.isRegionId(ref) && !options.destination.has("region");
        String name = needsLookup ? get(ref, from, Wait.NONE).name().orElse(null) : ref;
        return start(side(ref, from), name, to, options);
    }

    private Transfer start(JsonObject source, @Nullable String sourceName, String to, TransferOptions options) {
        JsonObject destination = options.destination.has("region")
                ? options.destination
                : options.destination.with("region", sourceName);
        JsonObject body = options.fields.with("source", source).with("destination", destination.with("node", to));
        return Transfer.start(client, body, options.firstWait);
    }

    private static JsonObject side(String ref, String node) {
        return JsonObject.EMPTY.with("node", node).with("region", ref);
    }
}
