package dev.boltmem.client.internal.os;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Set;

/**
 * Where the C libraries of Linux and macOS differ. Each is the same on x86-64 and arm64. A flag that one lacks is 0:
 * macOS cannot set close-on-exec without the variadic fcntl, but Java closes descriptors in the processes it starts.
 */
public record Abi(
        int socketLevel,
        int sendTimeoutOption,
        int sendBufferOption,
        int socketCloseOnExec,
        int receiveCloseOnExec,
        int mapPopulate,
        int mapAnonymous,
        int wouldBlock,
        int messageTooLong,
        int wrongSocketType,
        boolean addressHasLength,
        int addressBytes,
        int controlLevelOffset) {

    static final Abi LINUX = new Abi(1, 21, 7, 0x80000, 0x40000000, 0x8000, 0x20, 11, 90, 91, false, 110, 8);
    static final Abi MACOS = new Abi(0xffff, 0x1005, 0x1001, 0, 0, 0, 0x1000, 35, 40, 41, true, 106, 4);

    // Lengths in msghdr have 8 bytes on Linux and 4 on macOS. In zeroed little-endian memory, an int serves for both.
    static final int MESSAGE_BYTES = 56;
    static final int MESSAGE_VECTOR = 16;
    static final int MESSAGE_VECTOR_COUNT = 24;
    static final int MESSAGE_CONTROL = 32;
    static final int MESSAGE_CONTROL_LENGTH = 40;

    static final int AF_UNIX = 1;
    static final int SOCK_STREAM = 1;
    static final int SOCK_DGRAM = 2;
    static final int SCM_RIGHTS = 1;
    static final int SHUT_RDWR = 2;
    static final int POLLIN = 1;
    static final int EINTR = 4;
    public static final int PROT_NONE = 0;
    public static final int PROT_READ_WRITE = 3;
    public static final int MAP_SHARED = 1;
    public static final int MAP_PRIVATE = 2;
    public static final int MAP_FIXED = 0x10;

    private static final int PATH_OFFSET = 2;

    public static Abi of(String system, String processor) throws IOException {
        if (Set.of("amd64", "x86_64", "aarch64").contains(processor)) {
            if (system.equals("Linux")) {
                return LINUX;
            }
            if (system.startsWith("Mac")) {
                return MACOS;
            }
        }
        throw new IOException(
                "shared memory needs Linux or macOS on x86-64 or arm64, not " + system + " on " + processor);
    }

    /** A sockaddr_un. */
    public byte[] address(String path) throws IOException {
        byte[] name = path.getBytes(UTF_8);
        if (PATH_OFFSET + name.length >= addressBytes) {
            throw new IOException("the path is longer than " + (addressBytes - PATH_OFFSET - 1) + " bytes");
        }
        byte[] address = new byte[addressBytes];
        address[0] = (byte) (addressHasLength ? addressBytes : AF_UNIX);
        address[1] = (byte) (addressHasLength ? AF_UNIX : 0);
        System.arraycopy(name, 0, address, PATH_OFFSET, name.length);
        return address;
    }

    /** The descriptor in the control data that recvmsg wrote, or -1. In a cmsghdr, type and data follow the level. */
    public int descriptorIn(byte[] control) {
        ByteBuffer header = ByteBuffer.wrap(control).order(ByteOrder.LITTLE_ENDIAN);
        boolean present = control.length >= controlLevelOffset + 12
                && header.getInt(controlLevelOffset) == socketLevel
                && header.getInt(controlLevelOffset + 4) == SCM_RIGHTS;
        return present ? header.getInt(controlLevelOffset + 8) : -1;
    }
}
