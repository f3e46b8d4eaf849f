"""What a broker does without any feature. Features such as `_models` use it, and `boltmem.Broker` adds them to it."""
