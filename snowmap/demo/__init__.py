"""A seeded, simulated region that behaves like a real one."""
