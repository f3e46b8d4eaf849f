/**
 * The RDMA link, as the broker sees it: ports, cables and the supervision of link processes. Start at
 * {@code RdmaService}. Each port has a supervising thread and each peer a pairing thread. None of them calls verbs.
 */
package dev.boltmem.rdma;
