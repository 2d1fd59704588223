"""The measurements behind the docs. They need a checkout: run ./uav benchmark --help."""
