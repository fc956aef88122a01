"""Rollouts, and their batches over cores, devices and hosts."""
