/**
 * Doctor's findings, as records and as text. Start at {@code Report}. They are immutable.
 */
package dev.boltmem.doctor.report;
