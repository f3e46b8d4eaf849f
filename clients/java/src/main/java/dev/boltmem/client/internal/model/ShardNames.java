package dev.boltmem.client.internal.model;

import dev.boltmem.client.InvalidWeightsException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Picks a model's weights out of a folder's file names, as the hub's libraries write them. */
final class ShardNames {
    static final String INDEX_NAME = "model.safetensors.index.json";

    /** As in model-00001-of-00003.safetensors, model.fp16-1-of-2.safetensors or model.safetensors-1-of-2.safetensors. */
    private static final Pattern NUMBERED =
            Pattern.compile("(.*[-_.])([0-9]{1,6})(-of-([0-9]{1,6})(?:\\..+)?\\.safetensors)");

    private static final Pattern USUAL =
            Pattern.compile("(diffusion_pytorch_)?model((\\.safetensors)?[-_.]#-of-[0-9]+)?\\.safetensors");
    private static final Pattern OTHER_WEIGHTS = Pattern.compile(".*\\.(bin|pt|pth|gguf|npz|onnx|h5)");
    private static final int LISTED = 5;

    private ShardNames() {}

    /** Whether it is one of several. */
    static boolean isShard(String name) {
        Matcher numbered = NUMBERED.matcher(name);
        return numbered.matches() && Integer.parseInt(numbered.group(4)) > 1;
    }

    /** For a folder that has none of the shards that its index names, if it has an index. Both lists are sorted. */
    static List<String> choose(Path folder, List<String> names, List<String> indexed, Consumer<String> notices) {
        Map<String, List<String>> sets = new LinkedHashMap<>();
        for (String name : names) {
            if (name.endsWith(".safetensors") && !name.startsWith(".")) {
                Matcher numbered = NUMBERED.matcher(name);
                String pattern = numbered.matches() ? numbered.group(1) + "#" + numbered.group(3) : name;
                sets.computeIfAbsent(pattern, first -> new ArrayList<>()).add(name);
            }
        }
        List<String> usual =
                sets.keySet().stream().filter(USUAL.asMatchPredicate()).toList();
        // Beside an index, any other file is more likely an adapter or a second form than the model.
        if (!indexed.isEmpty() && usual.isEmpty()) {
            throw missingFrom(folder.resolve(INDEX_NAME), indexed);
        }
        List<String> candidates = usual.isEmpty() ? List.copyOf(sets.keySet()) : usual;
        if (candidates.size() != 1) {
            throw noChoice(folder, names, flattened(sets.values()));
        }
        List<String> chosen = Objects.requireNonNull(sets.remove(candidates.get(0)));
        checkComplete(folder, chosen);
        if (!indexed.isEmpty()) {
            notices.accept(
                    "Ignored " + folder.resolve(INDEX_NAME) + ", since none of the shards that it names is there.");
        }
        noteOthers(folder, flattened(sets.values()), notices);
        return chosen;
    }

    static InvalidWeightsException missingFrom(Path index, List<String> missing) {
        String more = missing.size() == 1
                ? ""
                : (missing.size() == 2 ? " So is " : " So are ") + some(missing.subList(1, missing.size())) + ".";
        return new InvalidWeightsException(
                index + " names the shard '" + missing.get(0) + "', which is missing." + more);
    }

    static void noteOthers(Path folder, List<String> others, Consumer<String> notices) {
        if (!others.isEmpty()) {
            notices.accept("Left out " + some(others) + " in " + folder + ", as not part of the model.");
        }
    }

    private static void checkComplete(Path folder, List<String> files) {
        List<Matcher> matches =
                files.stream().map(NUMBERED::matcher).filter(Matcher::matches).toList();
        if (matches.isEmpty()) {
            return;
        }
        Matcher first = matches.get(0);
        Set<Integer> present =
                matches.stream().map(match -> Integer.parseInt(match.group(2))).collect(Collectors.toSet());
        // Some models have a shard 0 as well.
        List<String> missing = IntStream.rangeClosed(1, Integer.parseInt(first.group(4)))
                .filter(number -> !present.contains(number))
                .mapToObj(Integer::toString)
                .map(digits -> first.group(1)
                        + "0".repeat(Math.max(0, first.group(2).length() - digits.length()))
                        + digits
                        + first.group(3))
                .toList();
        if (!missing.isEmpty()) {
            throw new InvalidWeightsException(
                    folder + " lacks " + some(missing) + ". Finish its download, or copy it again.");
        }
    }

    private static InvalidWeightsException noChoice(Path folder, List<String> names, List<String> found) {
        List<String> others =
                names.stream().filter(OTHER_WEIGHTS.asMatchPredicate()).toList();
        if (found.isEmpty() && !others.isEmpty()) {
            return new InvalidWeightsException(
                    folder + " has " + some(others) + ", but no safetensors file. Convert the model first.");
        }
        return new InvalidWeightsException(folder + " has no usable " + INDEX_NAME + " and " + found.size()
                + " .safetensors files" + (found.isEmpty() ? "" : " (" + some(found) + ")")
                + ". Give the path of a safetensors file or of an index.");
    }

    private static List<String> flattened(Collection<List<String>> sets) {
        return sets.stream().flatMap(List::stream).sorted(Shard.NAME_ORDER).toList();
    }

    private static String some(List<String> names) {
        return String.join(", ", names.subList(0, Math.min(LISTED, names.size())))
                + (names.size() > LISTED ? " and " + (names.size() - LISTED) + " more" : "");
    }
}
