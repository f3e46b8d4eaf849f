package dev.boltmem.client.internal.model;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.boltmem.client.InvalidWeightsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.regex.Pattern;

/** Which of a folder's files are a model's configuration and tokenizer. */
final class SmallFiles {
    private static final int MAX_FILE_BYTES = 64 << 20;
    private static final int MAX_BYTES = 256 << 20;
    private static final int MAX_FILES = 1000;
    private static final String TEMPLATES = "additional_chat_templates";
    private static final Pattern CARRIED = Pattern.compile(TEMPLATES + "/[^./][^/]*\\.jinja"
            + "|[^./][^/]*\\.(json|txt|model|tiktoken|jinja|spm|codes)"
            + "|tokenizer\\.(jsonl|model\\.v[0-9][0-9a-z]*)");
    private static final Pattern NEVER = Pattern.compile("\\.index(\\.[^.]+)?\\.json$|[\\x00-\\x1f\\\\]");

    private SmallFiles() {}

    /** Also what keeps a name from a peer out of other folders, and code out of a model. */
    static boolean isCarried(String name) {
        return CARRIED.matcher(name).matches() && !NEVER.matcher(name).find();
    }

    static Map<String, ModelFile.Version> find(Path folder, Consumer<String> notices) {
        List<String> names = new ArrayList<>(ModelFile.namesIn(folder));
        if (Files.isDirectory(folder.resolve(TEMPLATES))) {
            ModelFile.namesIn(folder.resolve(TEMPLATES)).forEach(name -> names.add(TEMPLATES + "/" + name));
        }
        Map<String, ModelFile.Version> found = new TreeMap<>(Shard.NAME_ORDER);
        for (String name : names.stream().filter(SmallFiles::isCarried).toList()) {
            try {
                found.put(name, checked(folder, name));
            } catch (InvalidWeightsException flaw) {
                notices.accept("Left out a file. " + flaw.getMessage());
            }
        }
        long bytes = found.values().stream().mapToLong(ModelFile.Version::size).sum();
        if (found.size() > MAX_FILES || bytes > MAX_BYTES) {
            throw new InvalidWeightsException(folder + " has " + found.size() + " small files of " + bytes
                    + " bytes in all, and a model carries at most " + MAX_FILES + " of " + MAX_BYTES
                    + ". Move out what is not the model's.");
        }
        return found;
    }

    private static ModelFile.Version checked(Path folder, String name) {
        Path path = ModelFile.spelled(folder, name);
        if (name.getBytes(UTF_8).length > Tar.MAX_NAME_BYTES) {
            throw new InvalidWeightsException(path + " has a name of over " + Tar.MAX_NAME_BYTES + " bytes.");
        }
        try (ModelFile file = ModelFile.open(path)) {
            if (new String(file.start(), ISO_8859_1).startsWith(ModelFile.LFS_OPENING)) {
                file.refuseOtherFormats();
            }
            if (file.size() > MAX_FILE_BYTES) {
                throw new InvalidWeightsException(path + " has over " + MAX_FILE_BYTES + " bytes.");
            }
            return file.version();
        }
    }
}
