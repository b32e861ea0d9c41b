"""The Amaranth designs, and the flows that synthesise and route them.

From the bottom up: `lib`, the engines `events` and `convnet`, `cores`, `links`, `boards`, `flows`.
"""
