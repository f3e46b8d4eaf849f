#include "inbox.h"

#include "host.h"
#include "report.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

enum { FIRST_QPN = 0x100 };

static void inbox_path(char path[PATH_BYTES], uint32_t qpn) {
    format_path(path, "%s/qp-%u", config()->fabric, qpn);
}

static void lock_exclusively(int fd) {
    while (flock(fd, LOCK_EX) != 0) {
        if (errno != EINTR) {
            violation("host", "cannot lock a file in the fabric: %s", strerror(errno));
        }
    }
}

// A lock rather than a pid, since the kernel drops it at once, before a killed owner is reaped.
bool inbox_owner_lives(const struct inbox *inbox) {
    return flock(inbox->fd, LOCK_SH | LOCK_NB) != 0;
}

bool open_inbox(struct inbox *inbox, uint32_t qpn) {
    char path[PATH_BYTES];
    inbox_path(path, qpn);
    *inbox = (struct inbox){.fd = open(path, O_RDWR | O_CLOEXEC), .qpn = qpn};
    if (inbox->fd < 0) {
        return false;
    }
    if (!inbox_owner_lives(inbox)) {
        close(inbox->fd);
        return false;
    }
    inbox->memory = map_descriptor(inbox->fd, sizeof *inbox->memory);
    return true;
}

void close_inbox(struct inbox *inbox) {
    if (inbox->memory) {
        munmap(inbox->memory, sizeof *inbox->memory);
        close(inbox->fd);
        inbox->memory = NULL;
    }
}

static void remove_inbox_file(uint32_t qpn) {
    char path[PATH_BYTES];
    inbox_path(path, qpn);
    unlink(path);
}

static uint32_t count_live_and_remove_dead(const struct port *port) {
    DIR *fabric = opendir(config()->fabric);
    if (!fabric) {
        violation("host", "cannot list %s: %s", config()->fabric, strerror(errno));
    }
    uint32_t live = 0, qpn;
    for (struct dirent *entry; (entry = readdir(fabric));) {
        struct inbox other;
        if (sscanf(entry->d_name, "qp-%u", &qpn) != 1) {
            continue;
        }
        if (open_inbox(&other, qpn)) {
            live += other.memory->address.port_identity == port->identity;
            close_inbox(&other);
        } else {
            remove_inbox_file(qpn);
        }
    }
    closedir(fabric);
    return live;
}

static uint32_t take_qpn(int numbers_fd) {
    uint32_t *taken = map_descriptor(numbers_fd, sizeof *taken);
    uint32_t qpn = FIRST_QPN + (*taken)++;
    munmap(taken, sizeof *taken);
    return qpn;
}

bool create_inbox(struct inbox *inbox, const struct port *port) {
    char path[PATH_BYTES];
    format_path(path, "%s/numbers", config()->fabric);
    // Held throughout, or another process would take the new file for a dead one before it is locked.
    int numbers_fd = open_or_create(path);
    lock_exclusively(numbers_fd);
    bool has_room = count_live_and_remove_dead(port) < port->options.max_qp;
    if (has_room) {
        inbox->qpn = take_qpn(numbers_fd);
        inbox_path(path, inbox->qpn);
        inbox->fd = open_or_create(path);
        lock_exclusively(inbox->fd);
        inbox->memory = map_descriptor(inbox->fd, sizeof *inbox->memory);
        struct inbox_address *address = &inbox->memory->address;
        address->port_identity = port->identity;
        address->gid = port->gids[port->ipv4_gid_index];
        address->lid = port->lid;
        strcpy(address->cable, port->cable);
    }
    close(numbers_fd);
    return has_room;
}

void destroy_inbox(struct inbox *inbox) {
    remove_inbox_file(inbox->qpn);
    close_inbox(inbox);
}
