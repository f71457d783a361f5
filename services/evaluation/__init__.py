"""`askwho evaluate`: would this have worked on my forum?"""
