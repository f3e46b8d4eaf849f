package dev.boltmem.doctor.probe;

import dev.boltmem.common.Text;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** Something that one step of a probe makes and later steps need. Without it they are skipped, with its reason. */
final class Resource<T> {
    interface Maker<T> {
        T make() throws IOException;
    }

    private final String name;
    private @Nullable T value;
    private String absence;

    Resource(String name) {
        this.name = name;
        this.absence = "no " + name;
    }

    T make(Maker<T> maker) throws IOException {
        try {
            T made = maker.make();
            value = made;
            return made;
        } catch (IOException failure) {
            absence = failure instanceof Steps.Skip ? Text.causeOf(failure) : "no " + name + " could be had";
            throw failure;
        }
    }

    boolean exists() {
        return value != null;
    }

    T get() throws Steps.Skip {
        if (value == null) {
            throw new Steps.Skip(absence);
        }
        return value;
    }
}
