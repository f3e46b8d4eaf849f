/**
 * Puts folders under {@code boltmem.models-dir}. A client sends their pieces as regions, by broadcast, and this writes
 * them out. The entry class is {@link dev.boltmem.files.Syncs}, whose pool of threads does all work on files.
 */
package dev.boltmem.files;
