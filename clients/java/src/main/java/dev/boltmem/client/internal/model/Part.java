package dev.boltmem.client.internal.model;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** Where one file's tensors lie in their region. docs/model-layout.md fixes this, so that all loaders give the same bytes. */
public record Part(String name, long size, Map<String, String> metadata, List<TensorEntry> tensors) {
    public static final String LABEL = "boltmem.part-of";
    public static final int ALIGNMENT = 16 << 10;

    public static List<Part> plan(String model, List<Shard> shards) {
        return IntStream.range(0, shards.size())
                .mapToObj(number -> plan(model, number, shards.get(number)))
                .toList();
    }

    private static Part plan(String model, int number, Shard shard) {
        List<TensorEntry> placed = new ArrayList<>();
        long end = 0;
        for (TensorEntry tensor : shard.tensors()) {
            placed.add(tensor.at(end));
            end += tensor.length() + Math.floorMod(-tensor.length(), ALIGNMENT);
        }
        return new Part(model + ":" + number, Math.max(end, ALIGNMENT), shard.metadata(), placed);
    }
}
