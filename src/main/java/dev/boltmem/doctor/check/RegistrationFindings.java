package dev.boltmem.doctor.check;

import static dev.boltmem.doctor.report.Finding.Status.BLOCKING;
import static dev.boltmem.doctor.report.Finding.Status.INFO;
import static dev.boltmem.doctor.report.Finding.Status.WARNING;

import dev.boltmem.doctor.probe.LibraryProbe;
import dev.boltmem.doctor.probe.MemoryKind;
import dev.boltmem.doctor.probe.Observation;
import dev.boltmem.doctor.probe.Observations;
import dev.boltmem.doctor.probe.RegistrationProbe;
import dev.boltmem.doctor.probe.Steps;
import dev.boltmem.doctor.probe.TripleRegistration;
import dev.boltmem.doctor.report.Finding;
import dev.boltmem.doctor.report.Finding.Status;
import dev.boltmem.doctor.report.Finding.Topic;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Judges what the registration probe saw. A failure blocks only if the broker depends on that step. */
public final class RegistrationFindings {
    static final String AFTER_CRASH = "re-plug the cable and run doctor again; if it happens again, reboot";

    private static final String WITHOUT_GPU =
            "regions work without it, unless they require it; run outside any virtual machine or sandbox";

    private final Observations seen;
    private final Observations library;
    private final String afterRefusedMr;

    public RegistrationFindings(Observations seen, Observations library, boolean mac) {
        this.seen = seen;
        this.library = library;
        this.afterRefusedMr = mac
                ? "stop other RDMA programs, as a port has 100 MRs; if it happens again, reboot"
                : "raise the limit on locked memory: ulimit -l unlimited";
    }

    public List<Finding> memoryKinds() {
        return Arrays.stream(MemoryKind.values())
                .map(kind -> (kind == MemoryKind.SHARED
                                ? judge(kind.id(), kind.label(), BLOCKING, afterRefusedMr)
                                : judge(kind.id(), kind.label(), INFO, null))
                        .beside(kind.published()))
                .toList();
    }

    public List<Finding> triple() {
        return List.of(
                judge(TripleRegistration.MAPPING, "shared memory", BLOCKING, "free some memory, and check ulimit -v"),
                judge(TripleRegistration.MR, "MR", WARNING, afterRefusedMr),
                view(RegistrationProbe.METAL, TripleRegistration.BUFFER, "Metal buffer"),
                view(RegistrationProbe.SURFACES, TripleRegistration.SURFACE, "IOSurface"),
                judge(TripleRegistration.CPU, "aliasing, by the CPU", WARNING, WITHOUT_GPU),
                judge(
                        TripleRegistration.BLIT,
                        "aliasing, by a GPU blit",
                        BLOCKING,
                        "do not give regions to the GPU until this passes; reboot, and run doctor again"),
                judge(
                        TripleRegistration.DEVICE,
                        "aliasing, by the device",
                        WARNING,
                        "some devices have no loopback; test the link with: boltmem doctor --peer NODE"));
    }

    /** If the framework did not load, that is the failure to show. */
    private Finding view(String frameworkStep, String step, String name) {
        Observation framework = seen.of(frameworkStep);
        return judge(framework.passed() ? seen.of(step) : framework, new Topic(step, name), WARNING, WITHOUT_GPU);
    }

    public List<Finding> dmabuf() {
        List<Finding> findings = new ArrayList<>();
        for (String symbol : LibraryProbe.SYMBOLS) {
            Topic topic = new Topic("dmabuf." + symbol, symbol);
            Observation export = library.of(symbol);
            findings.add(
                    library.of(LibraryProbe.LOAD).passed()
                            ? informOf(export, topic)
                            : topic.notMeasured("the verbs library did not load"));
        }
        findings.add(informOf(seen.of(RegistrationProbe.DMABUF), new Topic("dmabuf.call", "a call on shared memory")));
        return findings;
    }

    /** The probe's own start and end are shown only when they went wrong. */
    public List<Finding> protectionDomain() {
        List<Finding> findings = new ArrayList<>();
        if (!seen.of(Steps.START).passed()) {
            findings.add(new Topic("setup.probe", "child process")
                    .blocking(seen.of(Steps.START).text(), "rebuild the jar on this machine: make build"));
        }
        Topic topic = new Topic("setup.domain", "protection domain");
        Observation made = seen.of(RegistrationProbe.DOMAIN);
        Observation freed = seen.of(RegistrationProbe.RELEASE);
        if (!made.passed()) {
            findings.add(judge(made, topic, BLOCKING, "a Mac can leak them: stop other RDMA programs, or reboot"));
        } else if (freed.passed()) {
            findings.add(topic.ok("one was allocated on " + made.text() + ", and freed"));
        } else {
            findings.add(topic.warning(
                    "one was allocated on " + made.text() + ", but not freed: "
                            + seen.fatal().orElse(freed).text(),
                    "a Mac can leak it: reboot if links then fail to come up"));
        }
        return findings;
    }

    private static Finding informOf(Observation observation, Topic topic) {
        return observation.passed() ? topic.info(observation.text()) : judge(observation, topic, INFO, null);
    }

    private Finding judge(String step, String name, Status ifFailed, @Nullable String fix) {
        return judge(seen.of(step), new Topic(step, name), ifFailed, fix);
    }

    static Finding judge(Observation observation, Topic topic, Status ifFailed, @Nullable String fix) {
        String text = observation.text();
        return switch (observation.outcome()) {
            case PASSED -> topic.ok(text);
            case SKIPPED -> topic.notMeasured(text);
            case FAILED -> topic.as(ifFailed, text, fix);
            case FATAL ->
                ifFailed == INFO
                        ? topic.warning(text, "none is needed, as the broker never makes this call")
                        : topic.blocking(text, AFTER_CRASH);
        };
    }
}
