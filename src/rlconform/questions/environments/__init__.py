"""Is the user's environment sound?"""
