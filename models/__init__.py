"""Pure computation: no clock, store or transport, and every random choice is seeded."""
