"""Kills a broker that keeps its regions, again and again, under workers that check what it has promised them."""
