"""Is an unmodified training script wired rightly?"""
