package dev.boltmem.doctor.probe;

import dev.boltmem.common.Json;
import dev.boltmem.platform.VerbsDevice;
import java.io.IOException;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.List;

/** A child process that opens one device and reads its port and GIDs. It allocates no protection domain. */
public final class PortProbe {
    public static final String PORT = "port";

    /** {@code ipv4} is true of an IPv4-mapped GID. */
    public record Gid(int index, String address, boolean ipv4) {}

    public record Facts(VerbsDevice.Port port, VerbsDevice.Capacity capacity, List<Gid> gids) {
        public static Facts parse(String text) {
            return Json.MAPPER.readValue(text, Facts.class);
        }
    }

    private PortProbe() {}

    /** The arguments are the library and the device. */
    public static void main(String[] arguments) {
        Steps.probe(() -> Steps.step(PORT, () -> {
            VerbsDevice.loadLibrary(arguments[0]);
            VerbsDevice device = VerbsDevice.open(arguments[1]);
            VerbsDevice.Port port = device.port();
            return Json.MAPPER.writeValueAsString(new Facts(port, device.capacity(), gids(device, port)));
        }));
    }

    static List<Gid> gids(VerbsDevice device, VerbsDevice.Port port) throws IOException {
        List<Gid> gids = new ArrayList<>();
        // An address handle has one byte for the index.
        for (int index = 0; index < Math.min(port.gidCount(), 256); index++) {
            byte[] gid = device.gid(index);
            if (gid != null) {
                InetAddress address = InetAddress.getByAddress(gid);
                gids.add(new Gid(index, address.getHostAddress(), address instanceof Inet4Address));
            }
        }
        return gids;
    }
}
