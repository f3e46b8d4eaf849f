#include "faults.h"

#include "host.h"
#include "report.h"
#include "words.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum { MAX_FAULTS = 32 };

// Each key has a space on both sides, to be found whole.
static const struct {
    const char *name, *keys;
} SYNTAX[] = {
    [FAULT_SEGFAULT] = {"segfault", " after "},
    [FAULT_LOSE] = {"lose", " nth above "},
    [FAULT_CORRUPT] = {"corrupt", " nth above "},
    [FAULT_DROP] = {"drop", " above qps "},
    [FAULT_HOLLOW] = {"hollow", " above "},
    [FAULT_SILENT] = {"silent", ""},
    [FAULT_IDLE_DEATH] = {"idle_death", " ms "},
    [FAULT_THROTTLE] = {"throttle", " rate "},
    [FAULT_HANG] = {"hang", " call "},
    [FAULT_NULL_PD] = {"null_pd", ""},
    [FAULT_RTR_ERROR] = {"rtr_error", " code times "},
    [FAULT_MRS_USED_UP] = {"mrs_used_up", " after "},
    [FAULT_LATE_MR] = {"late_mr", ""},
};

static const char CALLS[] =
    " teardown ibv_get_device_list ibv_free_device_list ibv_get_device_name ibv_open_device ibv_close_device"
    " ibv_query_device ibv_query_port ibv_query_gid ibv_alloc_pd ibv_dealloc_pd ibv_reg_mr ibv_reg_dmabuf_mr"
    " ibv_dereg_mr ibv_create_cq ibv_destroy_cq ibv_create_qp ibv_destroy_qp ibv_modify_qp ibv_query_qp"
    " ibv_poll_cq ibv_post_send ibv_post_recv ";

static struct fault active[MAX_FAULTS];
static size_t active_count;

static bool is_listed(const char *list, const char *word) {
    char spaced[NAME_BYTES];
    snprintf(spaced, sizeof spaced, " %s ", word);
    return strstr(list, spaced) != NULL;
}

static enum fault_kind kind_named(const char *name) {
    for (size_t kind = 0; kind < COUNT_OF(SYNTAX); kind++) {
        if (same_text(SYNTAX[kind].name, name)) {
            return (enum fault_kind)kind;
        }
    }
    violation("configuration", "there is no fault '%s'", name);
}

static void apply_setting(struct fault *fault, struct setting setting) {
    if (same_text(setting.key, "port")) {
        if (!(fault->port = port_named(setting.value))) {
            violation("configuration", "a fault names the unknown port '%s'", setting.value);
        }
        return;
    }
    if (!is_listed(SYNTAX[fault->kind].keys, setting.key)) {
        violation("configuration", "the fault %s has no key '%s'", SYNTAX[fault->kind].name, setting.key);
    }
    if (same_text(setting.key, "call")) {
        if (!is_listed(CALLS, setting.value)) {
            violation("configuration", "there is no call '%s' to hang in", setting.value);
        }
        copy_name(fault->call, setting.value);
        return;
    }
    const struct {
        const char *key;
        uint64_t *field, least, most;
    } numbers[] = {
        {"after", &fault->after, 0, INT64_MAX}, {"above", &fault->above, 0, INT64_MAX},
        {"nth", &fault->nth, 1, INT64_MAX},     {"times", &fault->times, 1, INT64_MAX},
        {"qps", &fault->qps, 1, INT64_MAX},     {"code", &fault->code, 1, 255},
        {"ms", &fault->ms, 1, INT32_MAX},       {"rate", &fault->rate, 1, INT64_MAX},
    };
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        if (same_text(setting.key, numbers[i].key)) {
            *numbers[i].field = number_in(setting, numbers[i].least, numbers[i].most);
        }
    }
}

static struct fault parse_fault(const char *name, char *cursor, uint64_t version) {
    struct fault fault = {.kind = kind_named(name), .call = "teardown", .nth = 1, .code = DARWIN_ETIMEDOUT,
                          .ms = 1000, .rate = 1000000, .version = version};
    for (struct setting setting; next_setting(&cursor, &setting);) {
        apply_setting(&fault, setting);
    }
    char path[PATH_BYTES];
    format_path(path, "%s/state", own_folder());
    mkdir(path, 0755);
    format_path(path, "%s/state/fault-%016" PRIx64, own_folder(), version);
    fault.progress = map_path(path, sizeof *fault.progress);
    return fault;
}

// Moves an unchanged fault out of the active list, with its mapping.
static bool take_active(uint64_t version, struct fault *fault) {
    for (size_t i = 0; i < active_count; i++) {
        if (active[i].version == version) {
            *fault = active[i];
            active[i] = active[--active_count];
            return true;
        }
    }
    return false;
}

static size_t read_faults(struct fault found[MAX_FAULTS]) {
    char path[PATH_BYTES], text[512];
    format_path(path, "%s/faults", own_folder());
    DIR *folder = opendir(path);
    if (!folder) {
        if (errno != ENOENT) {
            violation("configuration", "%s must be a folder with a file per fault: %s", path, strerror(errno));
        }
        return 0;
    }
    size_t count = 0;
    for (struct dirent *entry; (entry = readdir(folder));) {
        if (entry->d_name[0] == '.') {
            continue;
        }
        format_path(path, "%s/faults/%s", own_folder(), entry->d_name);
        uint64_t version = read_text(path, text, sizeof text);
        char *cursor = text;
        const char *name = next_word(&cursor);
        if (!name) {
            continue; // just deleted, or not yet written
        }
        if (count == MAX_FAULTS) {
            violation("configuration", "more than %d faults are on", MAX_FAULTS);
        }
        if (!take_active(version, &found[count])) {
            found[count] = parse_fault(name, cursor, version);
        }
        count++;
    }
    closedir(folder);
    return count;
}

void reload_faults(void) {
    struct fault found[MAX_FAULTS];
    size_t count = read_faults(found);
    for (size_t i = 0; i < active_count; i++) {
        munmap(active[i].progress, sizeof *active[i].progress);
    }
    memcpy(active, found, count * sizeof *found);
    active_count = count;
}

struct fault *next_fault(const struct port *port, enum fault_kind kind, struct fault *previous) {
    for (struct fault *fault = previous ? previous + 1 : active; fault < active + active_count; fault++) {
        if (fault->kind == kind && (!fault->port || fault->port == port)) {
            return fault;
        }
    }
    return NULL;
}
