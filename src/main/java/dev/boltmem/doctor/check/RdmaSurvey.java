package dev.boltmem.doctor.check;

import dev.boltmem.doctor.probe.LibraryProbe;
import dev.boltmem.doctor.probe.Observation;
import dev.boltmem.doctor.probe.Observations;
import dev.boltmem.doctor.probe.PortProbe;
import dev.boltmem.doctor.probe.ProbeRunner;
import dev.boltmem.doctor.probe.RegistrationProbe;
import dev.boltmem.doctor.report.Finding;
import dev.boltmem.doctor.report.Finding.Status;
import dev.boltmem.doctor.report.Finding.Topic;
import dev.boltmem.platform.VerbsDevice;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Looks at the verbs library and at each port, and picks the one port on which to register memory. */
public final class RdmaSurvey {
    private static final String ENABLE_ON_MAC =
            "it needs macOS 26.2 and Thunderbolt 5; in Recovery, open Terminal and run: rdma_ctl enable";

    private final Settings settings;
    private final boolean mac;
    private final ProbeRunner probes;
    private final PortClaims claims;
    private final String libraryName;
    private final Observations library;
    private final List<Finding> findings = new ArrayList<>();
    private List<String> devices = List.of();
    private @Nullable String chosenDevice;
    private boolean chosenIsThunderbolt;
    private String whyNoDevice = "no RDMA port is active";
    private int portsDown;

    public RdmaSurvey(Settings settings, boolean mac, ProbeRunner probes, PortClaims claims) {
        this.settings = settings;
        this.mac = mac;
        this.probes = probes;
        this.claims = claims;
        this.libraryName = Objects.requireNonNullElseGet(settings.library(), VerbsDevice::platformLibrary);
        this.library = probes.run(LibraryProbe.class, List.of(libraryName));
        if (checkLibrary() && checkDevices()) {
            devices.forEach(this::checkPort);
            if (portsDown == devices.size()) {
                findings.add(new Topic("setup.ports", "active ports")
                        .as(rdmaIsExpected() ? Status.BLOCKING : Status.WARNING, "none", bringUp()));
            }
        }
    }

    public List<Finding> findings() {
        return findings;
    }

    public Observations library() {
        return library;
    }

    public boolean hasDevices() {
        return !devices.isEmpty();
    }

    public List<String> registrationArguments() {
        // Half, so that a stalled copy is reported by the probe before the probe is taken for hung.
        int copyTimeoutMs = (int) settings.timeout().toMillis() / 2;
        return new RegistrationProbe.Target(
                        libraryName,
                        Objects.requireNonNullElse(chosenDevice, ""),
                        chosenIsThunderbolt,
                        whyNoDevice,
                        settings.frameworkRoot(),
                        copyTimeoutMs)
                .arguments();
    }

    /** A Linux box without RDMA is a complete TCP peer, unless its user has asked for RDMA by name. */
    private boolean rdmaIsExpected() {
        return mac || settings.library() != null || !settings.devices().isEmpty();
    }

    private Finding absent(Topic topic, String detail, String fixOnLinux) {
        return topic.as(
                rdmaIsExpected() ? Status.BLOCKING : Status.INFO,
                detail + "; transfers will use TCP",
                mac ? ENABLE_ON_MAC : fixOnLinux);
    }

    private boolean checkLibrary() {
        Topic topic = new Topic("setup.library", "verbs library");
        Observation loaded = library.of(LibraryProbe.LOAD);
        Optional<Observation> fatal = library.fatal();
        if (fatal.isPresent()) {
            findings.add(topic.blocking(fatal.get().text(), RegistrationFindings.AFTER_CRASH));
        } else if (loaded.passed()) {
            findings.add(topic.ok(libraryName));
            return true;
        } else if (settings.library() != null) {
            findings.add(topic.blocking(loaded.text(), "correct --library or BOLTMEM_RDMA_LIBRARY, or leave it out"));
        } else {
            findings.add(absent(topic, loaded.text(), "for RDMA: sudo apt-get install ibverbs-providers"));
        }
        whyNoDevice = "the verbs library is not usable";
        return false;
    }

    private boolean checkDevices() {
        Topic topic = new Topic("setup.devices", "RDMA devices");
        Observation listed = library.of(LibraryProbe.DEVICES);
        if (!listed.passed() || listed.text().isEmpty()) {
            whyNoDevice = "there is no RDMA device";
            findings.add(absent(
                    topic,
                    listed.passed() ? "none" : "none (" + listed.text() + ")",
                    "for RDMA, load the adapter's driver, then check with: rdma link"));
            return false;
        }
        List<String> present = Arrays.asList(listed.text().split(" ", -1));
        List<String> wanted = settings.devices().isEmpty() ? present : settings.devices();
        devices = wanted.stream().filter(present::contains).toList();
        List<String> unknown =
                wanted.stream().filter(name -> !present.contains(name)).toList();
        findings.add(
                unknown.isEmpty()
                        ? topic.ok(String.join(", ", devices))
                        : topic.blocking(
                                "there is no " + String.join(" or ", unknown),
                                "name only these: " + String.join(", ", present)));
        if (devices.isEmpty()) {
            whyNoDevice = "none of the named devices exists";
        }
        return !devices.isEmpty();
    }

    private void checkPort(String device) {
        Topic topic = new Topic("setup.port." + device, "port " + device);
        Optional<String> holder = claims.holderOf(device);
        if (holder.isPresent()) {
            whyNoDevice = holder.get() + " may be using the port; stop it to measure this";
            findings.add(claims.brokersAccountOf(device, topic).orElse(topic.notMeasured(whyNoDevice)));
            return;
        }
        Observations probed = probes.run(PortProbe.class, List.of(libraryName, device));
        // A port that crashed or hung its probe is never opened a second time.
        Observation port = probed.fatal().orElse(probed.of(PortProbe.PORT));
        if (!port.passed()) {
            findings.add(topic.blocking(port.text(), RegistrationFindings.AFTER_CRASH));
            return;
        }
        PortProbe.Facts facts = PortProbe.Facts.parse(port.text());
        if (!facts.port().active()) {
            portsDown++;
            findings.add(topic.info("down"));
            return;
        }
        findings.add(topic.ok("active, MTU %d, LID %d; at most %d QPs and %d MRs"
                .formatted(
                        128 << facts.port().mtu(),
                        facts.port().lid(),
                        facts.capacity().queuePairs(),
                        facts.capacity().memoryRegions())));
        findings.add(checkGids(device, facts));
        if (chosenDevice == null) {
            chosenDevice = device;
            chosenIsThunderbolt = facts.port().thunderbolt();
        }
    }

    private static Finding checkGids(String device, PortProbe.Facts facts) {
        Topic topic = new Topic("setup.gids." + device, "GIDs of " + device);
        String list = facts.gids().stream()
                .map(gid -> gid.index() + ": " + gid.address())
                .collect(Collectors.joining(", "));
        if (facts.port().thunderbolt() && facts.gids().stream().noneMatch(PortProbe.Gid::ipv4)) {
            String digits = device.replaceAll("\\D", "");
            String subnet = "10.77." + (digits.matches("\\d{1,2}") ? digits : "0");
            return topic.blocking(
                    "none is IPv4-mapped, as the port has no IPv4 address" + (list.isEmpty() ? "" : " (" + list + ")"),
                    "give the cable's other end %s.2/30, and run here: sudo ifconfig %s inet %s.1/30 alias"
                            .formatted(subnet, device.replaceFirst("^rdma_", ""), subnet));
        }
        return list.isEmpty()
                ? topic.blocking("none", "give its network interface an address: sudo ip address add CIDR dev NAME")
                : topic.ok(list);
    }

    private String bringUp() {
        return mac
                ? "join two Macs with a Thunderbolt 5 cable, with RDMA enabled on both; check with: ibv_devinfo"
                : "connect the cable and bring its interface up: sudo ip link set NAME up";
    }
}
