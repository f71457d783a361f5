"""The `domains` ranker: knowledge domains from word vectors, and votes completed by NMF."""
