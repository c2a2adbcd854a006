"""Jobs for our own torch and libtorch trainers, which are the suites' controls."""
