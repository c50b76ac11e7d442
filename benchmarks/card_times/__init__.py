"""Modelled time against the times that Komorebi publishes for a real Blackhole p150a."""
