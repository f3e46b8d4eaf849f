/**
 * The routes of regions and of their bytes. Start at {@code RegionController}. Tomcat's threads run an upload or a
 * download, one at a time.
 */
package dev.boltmem.region.http;
