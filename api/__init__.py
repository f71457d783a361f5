"""askwho: who should answer this question?"""
