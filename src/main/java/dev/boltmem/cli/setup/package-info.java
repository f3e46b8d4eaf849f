/** {@code init} and {@code join}, which write a node's configuration and need no broker. They run on one thread. */
package dev.boltmem.cli.setup;
