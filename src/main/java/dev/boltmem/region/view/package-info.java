/**
 * What the API shows of regions and slabs. Start at {@code RegionViews}. Views are immutable, and any thread may make
 * one.
 */
package dev.boltmem.region.view;
