"""Does a user's own training learn from what its environment gives, and in the right direction?"""
