package dev.boltmem.overview;

import dev.boltmem.region.Holds;
import dev.boltmem.region.view.SlabMaps;
import io.swagger.v3.oas.annotations.media.Schema;
import java.util.List;

/** One node's slabs and holds. Each list is cut short, and each count is not. */
@Schema(name = "NodeMemory")
record Memory(int slabCount, List<SlabMaps.View> slabs, int holdCount, List<Holds.View> holds) {}
