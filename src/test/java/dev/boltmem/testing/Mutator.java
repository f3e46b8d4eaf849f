package dev.boltmem.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Consumer;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.JsonNodeFactory;
import tools.jackson.databind.node.ObjectNode;
import tools.jackson.databind.util.RawValue;

/** Damages good input, the same way on every run. {@code fuzz.scale} gives more rounds, and {@code fuzz.seed} others. */
public final class Mutator {
    @FunctionalInterface
    public interface Round {
        void run(Mutator mutator) throws Exception;
    }

    private static final long SEED = Long.getLong("fuzz.seed", 1);
    private static final int SCALE = Integer.getInteger("fuzz.scale", 1);
    private static final List<String> NUMBERS =
            List.of(("0 1 2 -1 -0 7 4096 16384 20000 20001 65536 2147483647 2147483648"
                            + " -2147483649 4294967296 4611686018427387904 9223372036854775806 9223372036854775807"
                            + " 9223372036854775808 -9223372036854775808 1.5 1e3 1e400 1e999999999 1e-999999999 1e99999999999")
                    .split(" ", -1));
    private static final List<String> OTHERS = List.of(
            "null",
            "null",
            "null",
            "true",
            "false",
            "[]",
            "{}",
            "[null]",
            "{'':null}",
            "''",
            "'local'",
            "'rdma'",
            "'failed'",
            "'running'",
            "'r_0'",
            "'%s%n'",
            "'\\u0000\\n'",
            "'\\ud800'",
            "'é😀'",
            "'" + "x".repeat(2000) + "'",
            "9".repeat(1200),
            "[".repeat(100) + "]".repeat(100));
    private static final int[] WORDS = {0, 1, -1, 255, 1 << 16, Integer.MAX_VALUE, Integer.MIN_VALUE};

    private final SplittableRandom random;
    private String latest = "nothing";

    private Mutator(long seed) {
        random = new SplittableRandom(seed);
    }

    /** A round also fails if a broker logs an error during it. */
    public static void fuzz(int rounds, Round round) {
        for (int number = 0; number < rounds * SCALE; number++) {
            Mutator mutator = new Mutator(SEED << 32 | number);
            try {
                round.run(mutator);
                NoLoggedErrors.check();
            } catch (Exception | AssertionError failure) {
                throw new AssertionError(
                        "Round %d of fuzz.seed=%d, whose latest input was %s: %s"
                                .formatted(number, SEED, mutator.latest, failure),
                        failure);
            }
        }
    }

    public int below(int bound) {
        return random.nextInt(bound);
    }

    public <T> T oneOf(List<T> choices) {
        return choices.get(below(choices.size()));
    }

    /** Mostly replaces or drops a value or two, and sometimes damages the text. Single quotes stand for double ones. */
    public byte[] json(String good) {
        JsonNode document = JsonMapper.shared().readTree(good.replace('\'', '"'));
        if (below(8) == 0) {
            return bytes(document.toString().getBytes(UTF_8));
        }
        for (int changes = below(4) == 0 ? 2 : 1; changes > 0; changes--) {
            List<Consumer<Boolean>> places = new ArrayList<>();
            findPlaces(document, places);
            if (!places.isEmpty()) {
                oneOf(places).accept(below(6) == 0);
            }
        }
        return noted(document.toString().getBytes(UTF_8));
    }

    /** Each place is dropped if it is told true, and else replaced. */
    private void findPlaces(JsonNode node, List<Consumer<Boolean>> places) {
        if (node instanceof ObjectNode object) {
            for (String name : object.propertyNames()) {
                places.add(drop -> {
                    if (drop) {
                        object.remove(name);
                    } else {
                        object.set(name, insteadOf(object.get(name)));
                    }
                });
            }
        } else if (node instanceof ArrayNode array) {
            for (int i = 0; i < array.size(); i++) {
                int index = i;
                places.add(drop -> {
                    JsonNode old = array.remove(index);
                    if (!drop) {
                        array.insert(index, insteadOf(old));
                    }
                });
            }
        }
        node.forEach(child -> findPlaces(child, places));
    }

    private JsonNode insteadOf(JsonNode old) {
        boolean number = below(8) < (old.isNumber() ? 6 : 1);
        return JsonNodeFactory.instance.rawValueNode(
                new RawValue(oneOf(number ? NUMBERS : OTHERS).replace('\'', '"')));
    }

    public byte[] bytes(byte[] good) {
        byte[] bytes = good.clone();
        for (int changes = 1 + below(2); changes > 0 && bytes.length > 0; changes--) {
            // Headers are at the front, and are where a decoder decides most.
            int at = below(below(3) == 0 ? Math.min(12, bytes.length) : bytes.length);
            int end = Math.min(bytes.length, at + 1 + below(16));
            switch (below(7)) {
                case 0, 1 -> bytes[at] = (byte) (bytes[at] ^ (1 << below(8)));
                case 2 -> bytes[at] = (byte) below(256);
                case 3 -> bytes = Arrays.copyOf(bytes, at);
                case 4 -> bytes = join(Arrays.copyOf(bytes, at), Arrays.copyOfRange(bytes, end, bytes.length));
                case 5 -> bytes = join(Arrays.copyOf(bytes, end), Arrays.copyOfRange(bytes, at, bytes.length));
                default -> {
                    if (bytes.length >= 4) {
                        ByteBuffer.wrap(bytes).putInt(Math.min(at & -4, bytes.length - 4), WORDS[below(WORDS.length)]);
                    }
                }
            }
        }
        return noted(bytes);
    }

    private byte[] noted(byte[] input) {
        latest = JsonMapper.shared().writeValueAsString(new String(input, 0, Math.min(input.length, 600), UTF_8));
        return input;
    }

    public static byte[] join(byte[]... parts) {
        ByteArrayOutputStream joined = new ByteArrayOutputStream();
        Arrays.stream(parts).forEach(joined::writeBytes);
        return joined.toByteArray();
    }
}
