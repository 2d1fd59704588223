"""Run ./uav benchmark --help."""
