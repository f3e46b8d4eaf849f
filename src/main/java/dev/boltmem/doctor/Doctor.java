package dev.boltmem.doctor;

import dev.boltmem.doctor.check.Engines;
import dev.boltmem.doctor.check.HostSetup;
import dev.boltmem.doctor.check.LinuxGpus;
import dev.boltmem.doctor.check.LocalNetworkPrivacy;
import dev.boltmem.doctor.check.MacGpus;
import dev.boltmem.doctor.check.MacSetup;
import dev.boltmem.doctor.check.MachineQuestions;
import dev.boltmem.doctor.check.PeerCheck;
import dev.boltmem.doctor.check.PortClaims;
import dev.boltmem.doctor.check.RdmaSurvey;
import dev.boltmem.doctor.check.RegistrationFindings;
import dev.boltmem.doctor.check.RunningBroker;
import dev.boltmem.doctor.check.Settings;
import dev.boltmem.doctor.probe.Observations;
import dev.boltmem.doctor.probe.ProbeRunner;
import dev.boltmem.doctor.probe.RegistrationProbe;
import dev.boltmem.doctor.report.Finding;
import dev.boltmem.doctor.report.Report;
import dev.boltmem.doctor.report.Report.Section;
import dev.boltmem.platform.Os;
import dev.boltmem.process.Tools;
import java.util.ArrayList;
import java.util.List;

/** Runs every check, in an order that opens each device as little as possible. */
final class Doctor {
    private Doctor() {}

    static Report examine(Settings settings) {
        Tools tools = new Tools(settings.searchPath(), settings.timeout());
        boolean mac = Os.isMac() || tools.has("sw_vers");
        RunningBroker broker = RunningBroker.look(settings);
        ProbeRunner probes = new ProbeRunner(settings.timeout());

        RdmaSurvey rdma = new RdmaSurvey(settings, mac, probes, new PortClaims(broker, tools));
        Observations registrations = probes.run(RegistrationProbe.class, rdma.registrationArguments());
        RegistrationFindings registered = new RegistrationFindings(registrations, rdma.library(), mac);

        List<Finding> setUp = new ArrayList<>();
        MacSetup macSetup = new MacSetup(tools);
        setUp.addAll(mac ? List.of(macSetup.version(), macSetup.rdmaSwitch()) : List.of(HostSetup.system()));
        setUp.add(broker.finding());
        setUp.addAll(broker.links());
        setUp.addAll(rdma.findings());
        setUp.addAll(registered.protectionDomain());
        if (mac) {
            setUp.add(macSetup.thunderboltBridge());
            setUp.add(macSetup.idleSleep());
            setUp.add(HostSetup.wired(Os.wiredLimit(), Os.wirableBytes()));
            setUp.add(LocalNetworkPrivacy.check(settings.home(), settings.systemRoot(), broker));
        }
        setUp.add(HostSetup.memlock(Os.memlockLimit(), rdma.hasDevices() && !mac && Os.userId() != 0));
        setUp.add(HostSetup.openFiles(Os.openFileLimit()));

        List<Section> sections = new ArrayList<>(List.of(
                new Section("memory", "Memory that ibv_reg_mr accepts", registered.memoryKinds()),
                new Section("triple", "One 64 MiB mapping as MR, Metal buffer and IOSurface", registered.triple()),
                new Section("dmabuf", "dma-buf", registered.dmabuf()),
                new Section("setup", "Set-up", setUp),
                new Section("gpus", "External GPUs", mac ? MacGpus.find(tools) : LinuxGpus.find(settings.systemRoot())),
                new Section("peer", "Transfers with a peer", PeerCheck.run(settings)),
                new Section(
                        "engines",
                        "Inference engines",
                        new Engines(tools, settings.python(), settings.clientEnvironment()).check())));
        if (settings.reporting()) {
            sections.add(
                    new Section("open", "The checksum and MLX", new MachineQuestions(settings, tools, probes).ask()));
        }
        return Report.of(sections);
    }
}
