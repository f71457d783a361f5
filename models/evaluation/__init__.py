"""How well rankings foretold who answered."""
