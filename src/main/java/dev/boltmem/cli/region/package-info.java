/**
 * The commands that list, make, write, read and delete regions, each in a class of its name. They run on the main
 * thread, and the shutdown hook removes what they leave unfinished.
 */
package dev.boltmem.cli.region;
