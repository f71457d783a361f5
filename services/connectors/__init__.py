"""One package for each outside system or format, with every direction that it has."""
