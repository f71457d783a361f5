"""The profiler: journals events, and turns them into facts with topics and clusters."""
