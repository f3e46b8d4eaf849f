package dev.boltmem.client.internal.model;

import dev.boltmem.client.ApiException;
import dev.boltmem.client.InvalidWeightsException;
import dev.boltmem.client.JsonObject;
import dev.boltmem.client.internal.json.JsonText;
import dev.boltmem.client.internal.json.Malformed;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** Finds a model's safetensors files, and checks them against their index. */
public final class Checkpoint {
    private Checkpoint() {}

    /** Takes a file, an index or a folder. The shards are in the order of their file names. */
    public static List<Shard> readHeaders(Path path, Consumer<String> notices) {
        if (path.toString().isEmpty()) {
            throw ApiException.invalid("Expected the path of a file or a folder, not an empty one.");
        }
        if (!Files.isDirectory(path)) {
            return path.toString().endsWith(".index.json")
                    ? indexedShards(path, weightMap(path))
                    : List.of(Shard.read(path));
        }
        List<String> names = ModelFile.namesIn(path);
        Path index = path.resolve(ShardNames.INDEX_NAME);
        Map<String, String> weightMap = names.contains(ShardNames.INDEX_NAME) ? weightMap(index) : Map.of();
        List<String> indexed = fileNames(weightMap);
        if (indexed.stream().noneMatch(name -> exists(path, name))) {
            return shards(path, ShardNames.choose(path, names, indexed, notices), new HashMap<>());
        }
        List<Shard> shards = indexedShards(index, weightMap);
        // mlx-lm would load these as well, and Transformers would prefer model.safetensors to the index.
        List<String> others = new ArrayList<>(names);
        others.removeIf(name -> !name.startsWith("model") || !name.endsWith(".safetensors"));
        shards.forEach(shard -> others.remove(String.valueOf(shard.path().getFileName())));
        ShardNames.noteOthers(path, others, notices);
        return shards;
    }

    /** Fills {@code foundIn} with each tensor's file. */
    private static List<Shard> shards(Path folder, List<String> fileNames, Map<String, String> foundIn) {
        List<Shard> shards = new ArrayList<>();
        for (String fileName : fileNames) {
            Shard shard = Shard.read(ModelFile.spelled(folder, fileName));
            shards.add(shard);
            for (TensorEntry tensor : shard.tensors()) {
                String first = foundIn.put(tensor.name(), fileName);
                if (first != null) {
                    throw new InvalidWeightsException("Tensor '" + tensor.name() + "' is in both " + first + " and "
                            + fileName + " of " + folder + ".");
                }
            }
        }
        return shards;
    }

    private static List<Shard> indexedShards(Path index, Map<String, String> weightMap) {
        Path folder = index.resolveSibling("");
        List<String> missing = fileNames(weightMap).stream()
                .filter(name -> !exists(folder, name))
                .toList();
        if (!missing.isEmpty()) {
            throw ShardNames.missingFrom(index, missing);
        }
        Map<String, String> foundIn = new HashMap<>();
        List<Shard> shards = shards(folder, fileNames(weightMap), foundIn);
        weightMap.forEach((name, fileName) -> {
            if (!fileName.equals(foundIn.get(name))) {
                throw new InvalidWeightsException(
                        index + " puts tensor '" + name + "' in " + fileName + ", which does not have it.");
            }
        });
        return shards;
    }

    private static List<String> fileNames(Map<String, String> weightMap) {
        return weightMap.values().stream().distinct().sorted(Shard.NAME_ORDER).toList();
    }

    private static boolean exists(Path folder, String fileName) {
        return Files.exists(ModelFile.spelled(folder, fileName), LinkOption.NOFOLLOW_LINKS);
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
            return JsonText.readStrictly(file.read(0, (int) file.size()));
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
