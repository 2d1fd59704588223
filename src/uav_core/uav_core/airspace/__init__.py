"""How obstacles are stored and indexed. Ask about them through `uav_core.clearance`."""
