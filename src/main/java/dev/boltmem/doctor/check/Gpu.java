package dev.boltmem.doctor.check;

import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** A graphics card's PCI identity. */
record Gpu(int vendor, int device) {
    private static final int NVIDIA = 0x10de;
    private static final int AMD = 0x1002;
    private static final int INTEL = 0x8086;

    /** Reads ids such as {@code 0x10de}; one that is missing or malformed is 0. */
    static Gpu of(String vendor, String device) {
        return new Gpu(hex(vendor), hex(device));
    }

    private static int hex(String id) {
        return id.matches("0x\\p{XDigit}{1,4}") ? Integer.decode(id) : 0;
    }

    /** NVIDIA gives each family a range of device ids. */
    boolean isBlackwell() {
        return vendor == NVIDIA && device >= 0x2900 && device <= 0x2fff;
    }

    /** The ids are always shown, as the system has no name for a card that it has no driver for. */
    String describe(@Nullable String model) {
        String ids = String.format(Locale.ROOT, "%04x:%04x", vendor, device);
        return (model != null ? model : family()) + " (" + ids + ")";
    }

    private String family() {
        return switch (vendor) {
            case NVIDIA -> isBlackwell() ? "NVIDIA Blackwell GPU" : "NVIDIA GPU";
            case AMD -> "AMD GPU";
            case INTEL -> "Intel GPU";
            default -> "GPU";
        };
    }
}
