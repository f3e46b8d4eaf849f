package dev.boltmem.client;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Finds a model's safetensors files, and checks them against their index. */
final class Checkpoint {
    private static final String INDEX_NAME = "model.safetensors.index.json";

    private Checkpoint() {}

    /** Takes a file, an index or a folder. The shards are in the order of their file names. */
    static List<Shard> readHeaders(Path path) {
        if (path.toString().isEmpty()) {
            throw ApiException.invalid("Expected the path of a file or a folder, not an empty one.");
        }
        Path file = Files.isDirectory(path) ? fileIn(path) : path;
        return file.toString().endsWith(".index.json") ? indexedShards(file) : List.of(Shard.read(file));
    }

    private static Path fileIn(Path folder) {
        if (Files.exists(folder.resolve(INDEX_NAME), LinkOption.NOFOLLOW_LINKS)) {
            return folder.resolve(INDEX_NAME);
        }
        try (Stream<Path> files = Files.list(folder)) {
            List<Path> candidates = files.filter(file -> file.toString().endsWith(".safetensors"))
                    .toList();
            if (candidates.size() != 1) {
                throw new InvalidWeightsException(folder + " has no " + INDEX_NAME + " and " + candidates.size()
                        + " .safetensors files. Give the path of a safetensors file or of an index.");
            }
            return candidates.get(0);
        } catch (IOException failure) {
            throw ModelFile.unreadable(folder, failure);
        } catch (UncheckedIOException failure) {
            throw ModelFile.unreadable(folder, new IOException(failure.getMessage(), failure));
        }
    }

    private static List<Shard> indexedShards(Path index) {
        Map<String, String> weightMap = weightMap(index);
        List<Shard> shards = new ArrayList<>();
        Map<String, String> foundIn = new HashMap<>();
        for (String fileName :
                weightMap.values().stream().distinct().sorted(Shard.NAME_ORDER).toList()) {
            Shard shard = Shard.read(shardPath(index, fileName));
            shards.add(shard);
            for (TensorEntry tensor : shard.tensors()) {
                String first = foundIn.put(tensor.name(), fileName);
                if (first != null) {
                    throw new InvalidWeightsException("Tensor '" + tensor.name() + "' is in both " + first + " and "
                            + fileName + " of " + index + ".");
                }
            }
        }
        weightMap.forEach((name, fileName) -> {
            if (!fileName.equals(foundIn.get(name))) {
                throw new InvalidWeightsException(
                        index + " puts tensor '" + name + "' in " + fileName + ", which does not have it.");
            }
        });
        return shards;
    }

    private static Path shardPath(Path index, String fileName) {
        String naming = index + " names the shard '" + fileName + "', which ";
        try {
            Path path = index.resolveSibling(fileName);
            if (!Files.exists(path, LinkOption.NOFOLLOW_LINKS)) {
                throw new InvalidWeightsException(naming + "is missing.");
            }
            return path;
        } catch (InvalidPathException unspellable) {
            throw new InvalidWeightsException(naming + "this locale cannot spell. Use a UTF-8 locale.", unspellable);
        }
    }

    private static Map<String, String> weightMap(Path index) {
        if (!(readIndex(index).members().get("weight_map") instanceof JsonObject listed)
                || listed.members().isEmpty()) {
            throw new InvalidWeightsException(index + " has no weight_map that names a tensor.");
        }
        Map<String, String> weightMap = new LinkedHashMap<>();
        listed.members().forEach((name, value) -> {
            if (!(value instanceof String fileName) || !staysInFolder(fileName)) {
                throw new InvalidWeightsException(index + " puts tensor '" + name + "' in " + Malformed.show(value)
                        + ", which is no file in its folder.");
            }
            weightMap.put(name, fileName);
        });
        return weightMap;
    }

    private static JsonObject readIndex(Path index) {
        try (ModelFile file = ModelFile.open(index)) {
            if (file.size() > ModelFile.MAX_JSON_BYTES) {
                throw new Malformed("it has more than " + ModelFile.MAX_JSON_BYTES + " bytes");
            }
            file.refuseOtherFormats();
            return JsonReader.readStrictly(file.read(0, (int) file.size()));
        } catch (Malformed malformed) {
            throw new InvalidWeightsException(index + " is a bad index: " + malformed.getMessage() + ".");
        }
    }

    /** Goes by the name alone, since a Hugging Face cache links every shard to a blob outside the folder. */
    private static boolean staysInFolder(String fileName) {
        List<String> steps = Stream.of(fileName.split("/", -1))
                .filter(step -> !step.isEmpty() && !step.equals("."))
                .toList();
        return !steps.isEmpty() && !steps.contains("..") && !fileName.startsWith("/") && !fileName.contains("\0");
    }
}
