"""The parts of `boltmem.cache`: keys, entries, and the stores that reach a broker by its socket or by REST."""
