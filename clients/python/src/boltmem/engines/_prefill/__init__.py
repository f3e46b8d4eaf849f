"""Remote prefill, apart from any engine: its protocol, both of its ends, and which models may be mixed."""
