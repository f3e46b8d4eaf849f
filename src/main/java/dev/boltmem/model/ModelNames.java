package dev.boltmem.model;

import dev.boltmem.common.Problem;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;

/** What a user's word for a model means: its name, or the hub id that it was loaded from. */
public final class ModelNames {
    private ModelNames() {}

    /** No region's name has a slash. */
    public static boolean isHubId(String ref) {
        return ref.contains("/");
    }

    /** The name that it has unless its loader chose another. */
    static String usualName(String ref) {
        return ref.substring(ref.lastIndexOf('/') + 1);
    }

    /** Of one node's models, the one that is meant, with the copies that engines have prepared from it. */
    static List<Model> select(List<Model> models, String ref) {
        String name = isHubId(ref) ? nameOf(models, ref) : ref;
        return models.stream()
                .filter(model -> model.name().equals(name) || name.equals(model.preparedFrom()))
                .toList();
    }

    private static String nameOf(List<Model> models, String hubId) {
        Set<String> names = models.stream()
                .filter(model -> hubId.equals(model.source()))
                .map(Model::originalName)
                .collect(Collectors.toCollection(TreeSet::new));
        if (names.contains(usualName(hubId))) {
            return usualName(hubId);
        }
        if (names.size() > 1) {
            throw Problem.invalid("%s is loaded as %s. Give one of those names.", hubId, String.join(" and ", names));
        }
        return names.stream().findAny().orElse(hubId);
    }
}
