/**
 * The command that checks a machine. Start at {@code DoctorCommand}. {@code Doctor} runs the checks one after another,
 * on the caller's thread.
 */
package dev.boltmem.doctor;
