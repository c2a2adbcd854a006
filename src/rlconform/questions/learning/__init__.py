"""Does an agent learn the right values and actions?"""
