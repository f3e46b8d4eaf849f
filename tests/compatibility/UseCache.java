import dev.boltmem.client.Broker;
import dev.boltmem.client.ConnectOptions;
import dev.boltmem.client.PrefixCache;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;

/** Prints what a put returns and how many chunks a lookup then finds, over the socket and over HTTP. */
public class UseCache {
    public static void main(String[] arguments) {
        for (boolean local : List.of(true, false)) {
            try (Broker broker = Broker.connect(ConnectOptions.defaults().url(arguments[0]).local(local))) {
                PrefixCache cache = broker.prefixCache(Map.of("weights", "java"), 1);
                List<byte[]> keys = cache.keys(new int[1]);
                boolean stored = cache.put(keys.get(0), ByteBuffer.allocate(8), null);
                System.out.println(stored + " " + cache.lookup(keys).chunks());
            }
        }
    }
}
