"""The Amaranth designs, and the flows that synthesise and route them."""
