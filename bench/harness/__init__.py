"""What every benchmark uses: brokers, test data, timing in turns, and the report."""
