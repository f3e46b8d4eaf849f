/**
 * What all controllers share: access rules, errors and the pages. Start at {@code WebConfiguration}. It runs on
 * Tomcat's threads.
 */
package dev.boltmem.web;
