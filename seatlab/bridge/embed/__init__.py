"""Run oTree inside this process, and record what happens in it."""
