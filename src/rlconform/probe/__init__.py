"""The code that runs in the target interpreter. It reports facts and never judges.

It is valid Python 3.8, is loaded by path as `rlconform_probe`, and imports nothing of the driver.
"""
