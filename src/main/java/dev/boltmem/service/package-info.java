/**
 * Installs the broker as a job of launchd or systemd. Start at {@code Installer}. It runs on the caller's thread, and
 * its only state is the job's file.
 */
package dev.boltmem.service;
