package dev.boltmem.peer;

import java.net.InetAddress;

/** A direct way to a neighbour, beside the address of its session: our interface, and its address at the other end. */
public record Cable(String interfaceName, InetAddress remote) {}
