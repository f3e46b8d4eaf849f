/**
 * Lists and unloads the models of this node and its peers, and says whether one fits. Start at {@link
 * dev.boltmem.model.Models}. It has no state of its own, as a model is its regions, so any thread may call it.
 */
package dev.boltmem.model;
