package dev.boltmem.client;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Where one file's tensors lie in their region. docs/weights.md fixes this, so that all loaders give the same bytes. */
record Part(String name, long size, Map<String, String> metadata, List<TensorEntry> tensors) {
    static final String LABEL = "boltmem.part-of";
    static final int ALIGNMENT = 16 << 10;

    static Part plan(String model, int number, Shard shard) {
        List<TensorEntry> placed = new ArrayList<>();
        long end = 0;
        for (TensorEntry tensor : shard.tensors()) {
            placed.add(tensor.at(end));
            end += tensor.length() + Math.floorMod(-tensor.length(), ALIGNMENT);
        }
        return new Part(model + ":" + number, Math.max(end, ALIGNMENT), shard.metadata(), placed);
    }
}
