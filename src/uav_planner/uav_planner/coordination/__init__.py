"""Routes for a group of UAVs that are in each other's way, with the order in which they fly."""
