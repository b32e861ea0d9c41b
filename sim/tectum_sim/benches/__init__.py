"""The cocotb benches and their runner. They need the `dev` extra, and are not in the wheel."""
