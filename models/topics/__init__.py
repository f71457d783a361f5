"""The profiler's models: online LDA, people's topic mixes, and k-means clusters of people."""
