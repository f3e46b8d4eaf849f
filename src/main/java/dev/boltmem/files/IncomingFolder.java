package dev.boltmem.files;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.util.Objects.requireNonNull;

import dev.boltmem.common.Code;
import dev.boltmem.common.Folders;
import dev.boltmem.common.Limits;
import dev.boltmem.common.Problem;
import dev.boltmem.common.Sizes;
import dev.boltmem.platform.Os;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.DirectoryNotEmptyException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Builds a folder beside the one of its name, and swaps it in whole. Pieces are written only in the staging folder,
 * which never has a link to a file in use: the links are made after it has been renamed, just before the swap.
 */
final class IncomingFolder {
    private static final String WORK_FOLDER = ".boltmem-partial";
    private static final long SPARE_BYTES = Sizes.MIB;

    final Path target;
    private final Path root;
    private final Path staging;
    private final Path swapping;
    private final SyncProtocol.Begin request;
    private final List<String> paths = new ArrayList<>();
    private final List<IncomingFile> files = new ArrayList<>();

    /** Checks the request, and changes nothing but to make {@code modelsFolder}. */
    IncomingFolder(Path modelsFolder, SyncProtocol.Begin request) throws IOException {
        this.request = request;
        String name = Problem.required("name", request.name());
        Path relative = FileNames.checkFolder(name);
        Limits.checkBetween(
                "pieceBytes", Problem.required("pieceBytes", request.pieceBytes()), 64 * Sizes.KIB, 64 * Sizes.MIB);
        Limits.checkBetween(
                "The number of files",
                Problem.required("files", request.files()).size(),
                1,
                Limits.SYNC_FILES);
        for (SyncProtocol.File file : requireNonNull(request.files())) {
            paths.add(Problem.required(
                    "files[].path", Problem.required("files[]", file).path()));
            Limits.checkBetween(
                    "files[].size", Problem.required("files[].size", file.size()), 0, Limits.SYNC_FILE_BYTES);
        }
        FileNames.checkFiles(paths);
        root = Folders.create(modelsFolder).toRealPath();
        target = root.resolve(relative);
        staging = root.resolve(WORK_FOLDER)
                .resolve(UUID.nameUUIDFromBytes(FileNames.folded(name).getBytes(UTF_8))
                        .toString());
        swapping = Path.of(staging + ".swap");
        if (!isSource()) {
            checkTarget();
        }
    }

    /** Whether the caller, on this machine, is sending this very folder. */
    boolean isSource() throws IOException {
        return Files.isDirectory(target) && target.toRealPath().toString().equals(request.source());
    }

    boolean sharesPlaceWith(IncomingFolder other) {
        return staging.equals(other.staging) || target.startsWith(other.target) || other.target.startsWith(target);
    }

    private void checkTarget() throws IOException {
        for (Path folder : List.of(target, staging)) {
            for (Path above = requireNonNull(folder.getParent());
                    !above.equals(root);
                    above = requireNonNull(above.getParent())) {
                if (Files.exists(above, NOFOLLOW_LINKS)
                        && (!Files.isDirectory(above, NOFOLLOW_LINKS) || Marker.isIn(above))) {
                    throw Problem.invalid(
                            "%s is a link, a file or a synced folder, so nothing is written under it. Move it, or choose another name.",
                            above);
                }
            }
        }
        String whyNot = Objects.equals(request.replace(), true) ? null : Marker.whyNotOurs(target);
        if (whyNot != null) {
            throw Problem.of(
                    Code.NAME_TAKEN, "%s %s. Pass --replace to delete it, or choose another name.", target, whyNot);
        }
    }

    /** Keeps what an earlier sync has staged of these files. Returns those that are worth comparing. */
    List<Integer> open() throws IOException {
        deleteUnder(swapping, path -> true);
        Set<Path> wanted = Set.copyOf(paths.stream().map(staging::resolve).toList());
        deleteUnder(staging, path -> !wanted.contains(path) || !Files.isRegularFile(path, NOFOLLOW_LINKS));
        Folders.create(staging);
        for (SyncProtocol.File file : requireNonNull(request.files())) {
            files.add(new IncomingFile(
                    requireNonNull(file.path()),
                    requireNonNull(file.size()),
                    requireNonNull(request.pieceBytes()),
                    target,
                    staging));
        }
        return IntStream.range(0, files.size())
                .filter(at -> files.get(at).isCandidate())
                .boxed()
                .toList();
    }

    IncomingFile file(int number) {
        return files.get((int) Limits.checkBetween("file", number, 0, files.size() - 1L));
    }

    void checkSpace() throws IOException {
        long needed = files.stream().mapToLong(IncomingFile::missingBytes).sum();
        long free = Files.getFileStore(staging).getUsableSpace();
        if (needed > 0 && needed + SPARE_BYTES > free) {
            throw Problem.of(
                    Code.NO_ROOM,
                    "The disk of %s has %s free, and %s must still be written. The old folder stays until the new one is whole.",
                    root,
                    Sizes.format(free),
                    Sizes.format(needed));
        }
    }

    void commit() throws IOException {
        checkTarget();
        for (IncomingFile file : files) {
            file.finish();
        }
        Marker.write(staging, paths);
        Files.move(staging, swapping, StandardCopyOption.ATOMIC_MOVE);
        for (IncomingFile file : files) {
            file.linkIfUnchanged(swapping);
        }
        for (Path folder : under(swapping, path -> Files.isDirectory(path, NOFOLLOW_LINKS))) {
            sync(folder);
        }
        Path parent = Folders.create(requireNonNull(target.getParent()));
        if (Files.exists(target, NOFOLLOW_LINKS)) {
            Os.exchange(swapping, target);
        } else {
            Files.move(swapping, target, StandardCopyOption.ATOMIC_MOVE);
        }
        sync(parent);
        deleteUnder(swapping, path -> true);
    }

    private static void sync(Path folder) throws IOException {
        try (FileChannel channel = FileChannel.open(folder)) {
            channel.force(true);
        }
    }

    /** The folder itself included, and the deepest first. It follows no link. */
    private static List<Path> under(Path folder, Predicate<Path> chosen) throws IOException {
        if (!Files.exists(folder, NOFOLLOW_LINKS)) {
            return List.of();
        }
        try (Stream<Path> all = Files.walk(folder)) {
            return all.filter(chosen).sorted(Comparator.reverseOrder()).toList();
        }
    }

    /** A folder goes only if that leaves it empty. */
    private static void deleteUnder(Path folder, Predicate<Path> unwanted) throws IOException {
        for (Path path : under(folder, unwanted)) {
            try {
                Files.delete(path);
            } catch (DirectoryNotEmptyException kept) {
                // It has a file that is wanted.
            }
        }
    }
}
