package dev.boltmem.link;

import com.fasterxml.jackson.annotation.JsonValue;
import java.util.Locale;

public enum Transport {
    RDMA,
    TCP,
    LOCAL;

    @JsonValue
    public String text() {
        return name().toLowerCase(Locale.ROOT);
    }
}
