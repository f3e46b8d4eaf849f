package dev.boltmem.cli.region;

import dev.boltmem.client.ListOptions;
import dev.boltmem.client.Region;
import java.util.List;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/** A label that regions must have. In a map, a repeated key would silently drop one of the user's conditions. */
record Label(String key, String value) {
    static final class Parser implements ITypeConverter<Label> {
        @Override
        public Label convert(String text) {
            int equals = text.indexOf('=');
            if (equals < 1) {
                throw new TypeConversionException("a label is KEY=VALUE, as in model=llama, not \"" + text + "\".");
            }
            return new Label(text.substring(0, equals), text.substring(equals + 1));
        }
    }

    static ListOptions requiring(List<Label> labels) {
        ListOptions options = ListOptions.defaults();
        for (Label label : labels) {
            options = options.label(label.key, label.value);
        }
        return options;
    }

    boolean isOn(Region region) {
        return value.equals(region.labels().get(key));
    }

    @Override
    public String toString() {
        return key + "=" + value;
    }
}
