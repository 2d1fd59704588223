"""What viewers draw: colours, scenery and RViz markers."""
