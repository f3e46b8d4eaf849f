/**
 * Turns what the probes, the system's tools and the broker say into findings. Each class is one check, and
 * {@code RdmaSurvey} is the first to read. Only doctor's own thread uses them.
 */
package dev.boltmem.doctor.check;
