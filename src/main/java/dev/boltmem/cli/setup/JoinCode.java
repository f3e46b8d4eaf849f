package dev.boltmem.cli.setup;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.boltmem.cli.command.CommandFailure;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.zip.CRC32C;

/** All that a node needs to join: the cluster's secret, and some addresses of the node that made the code. */
record JoinCode(String secret, List<String> addresses) {
    private static final Pattern FORM = Pattern.compile("boltmem1\\.([\\w-]+)\\.([0-9a-f]{8})");

    String text() {
        String words = String.join("\n", secret, String.join("\n", addresses)).strip();
        String body = Base64.getUrlEncoder().withoutPadding().encodeToString(words.getBytes(UTF_8));
        return "boltmem1." + body + "." + checksum(body);
    }

    /** Whether a paste is complete. Mail and chat break long lines, and people copy the words around it too. */
    static boolean isIn(String pasted) {
        return matcher(pasted).find();
    }

    static JoinCode parse(String pasted) {
        Matcher code = matcher(pasted);
        if (!code.find()) {
            throw CommandFailure.usage(
                    pasted.contains("boltmem1.")
                            ? "The join code is cut short. Copy all of it."
                            : "That is not a join code. `boltmem init` prints one, which starts with boltmem1.");
        }
        if (!checksum(code.group(1)).equals(code.group(2))) {
            throw CommandFailure.usage("The join code has a wrong or missing character. Copy it again.");
        }
        List<String> words = Arrays.asList(new String(Base64.getUrlDecoder().decode(code.group(1)), UTF_8).split("\n"));
        return new JoinCode(words.get(0), words.subList(1, words.size()));
    }

    private static Matcher matcher(String pasted) {
        return FORM.matcher(pasted.replaceAll("(?U)\\s", ""));
    }

    private static String checksum(String body) {
        CRC32C crc = new CRC32C();
        crc.update(body.getBytes(UTF_8));
        return "%08x".formatted(crc.getValue());
    }

    @Override
    public String toString() {
        return "a join code";
    }
}
