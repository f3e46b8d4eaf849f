#include "cable.h"

#include "host.h"
#include "report.h"
#include "words.h"

void inspect_cable(struct port *port) {
    port->cable_checked_ns = monotonic_ns();
    if (!port->cable[0]) {
        return;
    }
    char path[PATH_BYTES], text[NAME_BYTES], *cursor = text;
    format_path(path, "%s/cable-%s", config()->fabric, port->cable);
    uint64_t version = read_text(path, text, sizeof text);
    port->cable_changes += version != port->cable_version;
    port->cable_version = version;
    const char *word = next_word(&cursor);
    // An empty file is one that is being written.
    port->plugged = word ? switch_in((struct setting){path, word}, "unplugged", "plugged") : !version;
    if (port->plugged || !port->found_unplugged_ns) {
        port->found_unplugged_ns = port->plugged ? 0 : port->cable_checked_ns;
    }
}
