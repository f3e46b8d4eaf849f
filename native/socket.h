#ifndef BOLTMEM_SOCKET_H
#define BOLTMEM_SOCKET_H

/* Waits for poll events on one descriptor: 0, or -ETIMEDOUT, or another failure. With no time it does not look. */
int bm_await(int fd, short events, int timeout_ms);

#endif
