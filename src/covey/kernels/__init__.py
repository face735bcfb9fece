"""Compiled loops: arrays in, arrays out. No I/O, threads, warnings or allocation."""
