#include "config.h"

#include "host.h"
#include "report.h"
#include "words.h"

#include <arpa/inet.h>
#include <pthread.h>
#include <sys/socket.h>
#include <sys/stat.h>

static const uint8_t IPV4_MAPPED_PREFIX[12] = {[10] = 0xff, [11] = 0xff};

static struct config loaded;

static void apply_option(struct port_options *options, struct setting setting) {
    if (same_text(setting.key, "max_qp")) {
        options->max_qp = (uint32_t)number_in(setting, 1, 1000);
    } else if (same_text(setting.key, "max_mr")) {
        options->max_mr = (uint32_t)number_in(setting, 1, 100000);
    } else if (same_text(setting.key, "depth")) {
        options->forced_depth = (uint32_t)number_in(setting, 1, MAX_FRAMES);
    } else if (same_text(setting.key, "usable_depth")) {
        options->usable_depth = (uint32_t)number_in(setting, 1, MAX_FRAMES);
    } else if (same_text(setting.key, "max_cqe")) {
        options->max_cqe = (uint32_t)number_in(setting, 1, MAX_CQ_ENTRIES);
    } else if (same_text(setting.key, "quiet_ms")) {
        options->quiet_ms = number_in(setting, 0, INT32_MAX);
    } else if (same_text(setting.key, "rate")) {
        options->bytes_per_second = number_in(setting, 0, INT64_MAX);
    } else if (same_text(setting.key, "second_process")) {
        options->allow_second_process = switch_in(setting, "abort", "allow");
    } else if (same_text(setting.key, "misaligned_mr")) {
        options->refuse_misaligned_mr = switch_in(setting, "abort", "refuse");
    } else if (same_text(setting.key, "heap_mr")) {
        options->refuse_heap_mr = switch_in(setting, "accept", "refuse");
    } else if (same_text(setting.key, "error_sign")) {
        options->positive_errors = switch_in(setting, "negative", "positive");
    } else {
        violation("configuration", "thunderbolt.conf has an unknown key '%s'", setting.key);
    }
}

static void fill_gid_table(struct port *port, const char *ip) {
    port->gids[0] = (union ibv_gid){.raw = {0xfe, 0x80}};
    port->gids[0].halves[1] = port->identity;
    if (same_text(ip, "none")) {
        return;
    }
    uint8_t *mapped = port->gids[port->ipv4_gid_index].raw;
    memcpy(mapped, IPV4_MAPPED_PREFIX, sizeof IPV4_MAPPED_PREFIX);
    if (inet_pton(AF_INET, ip, mapped + sizeof IPV4_MAPPED_PREFIX) != 1) {
        violation("configuration", "ip must be an IPv4 address or none, not '%s'", ip);
    }
}

static void add_port(char *cursor, struct port_options defaults) {
    struct port *port = &loaded.ports[loaded.port_count++];
    *port = (struct port){.lid = 1, .ipv4_gid_index = 1, .options = defaults};
    port->device.node_type = 1;
    port->device.transport_type = IBV_TRANSPORT_THUNDERBOLT;
    char *name = port->device.name;
    copy_name(name, next_word(&cursor));
    port->identity = hash_bytes(hash_bytes(0, own_folder(), strlen(own_folder())), name, strlen(name));
    const char *ip = "none";
    for (struct setting setting; next_setting(&cursor, &setting);) {
        if (same_text(setting.key, "cable")) {
            if (!same_text(setting.value, "none")) {
                copy_name(port->cable, setting.value);
            }
        } else if (same_text(setting.key, "ip")) {
            ip = setting.value;
        } else if (same_text(setting.key, "gid_index")) {
            port->ipv4_gid_index = (int)number_in(setting, 1, GID_TABLE_LENGTH - 1);
        } else if (same_text(setting.key, "lid")) {
            port->lid = (uint16_t)number_in(setting, 0, UINT16_MAX);
        } else {
            apply_option(&port->options, setting);
        }
    }
    fill_gid_table(port, ip);
}

static void load(void) {
    char path[PATH_BYTES], text[16384];
    format_path(path, "%s/thunderbolt.conf", own_folder());
    if (!read_text(path, text, sizeof text)) {
        violation("configuration", "%s is missing", path);
    }
    // Ports come last, so that an options line counts wherever it stands.
    char *port_lines[MAX_PORTS], *rest;
    size_t port_line_count = 0;
    struct port_options defaults = {.max_qp = 3, .max_mr = 100, .max_cqe = MAX_CQ_ENTRIES, .quiet_ms = 5000};
    for (char *line = strtok_r(text, "\r\n", &rest); line; line = strtok_r(NULL, "\r\n", &rest)) {
        const char *keyword = next_word(&line);
        if (!keyword || *keyword == '#') {
            continue;
        }
        if (same_text(keyword, "fabric")) {
            format_path(loaded.fabric, "%s", line + strspn(line, " \t"));
        } else if (same_text(keyword, "options")) {
            for (struct setting setting; next_setting(&line, &setting);) {
                apply_option(&defaults, setting);
            }
        } else if (!same_text(keyword, "port")) {
            violation("configuration", "thunderbolt.conf has an unknown line '%s'", keyword);
        } else if (port_line_count == MAX_PORTS) {
            violation("configuration", "thunderbolt.conf has more than %d ports", MAX_PORTS);
        } else {
            port_lines[port_line_count++] = line;
        }
    }
    if (loaded.fabric[0] != '/') {
        violation("configuration", "thunderbolt.conf needs a line 'fabric ABSOLUTE_PATH'");
    }
    mkdir(loaded.fabric, 0755);
    for (size_t i = 0; i < port_line_count; i++) {
        add_port(port_lines[i], defaults);
    }
}

struct config *config(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return &loaded;
}

struct port *port_named(const char *name) {
    for (int i = 0; i < config()->port_count; i++) {
        if (same_text(loaded.ports[i].device.name, name)) {
            return &loaded.ports[i];
        }
    }
    return NULL;
}

bool is_ipv4_mapped(const union ibv_gid *gid) {
    return memcmp(gid->raw, IPV4_MAPPED_PREFIX, sizeof IPV4_MAPPED_PREFIX) == 0;
}
