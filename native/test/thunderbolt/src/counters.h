// A port's traffic totals, mapped from FOLDER/counters-PORT so that counting costs no system call and survives a kill.
#pragma once

#include "base.h"

struct traffic {
    _Atomic uint64_t messages, bytes, largest;
};

struct counters {
    struct traffic sent, received;
    _Atomic uint64_t messages_lost;
};

static inline void count_message(struct traffic *traffic, uint64_t bytes) {
    traffic->messages++;
    traffic->bytes += bytes;
    uint64_t largest = traffic->largest;
    while (bytes > largest && !atomic_compare_exchange_weak(&traffic->largest, &largest, bytes)) {
    }
}
