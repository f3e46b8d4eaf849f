"""A seeded run of brokers and workers under faults. CONTRIBUTING.md describes it."""
