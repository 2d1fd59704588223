"""Routes as files for autopilots and globes: QGroundControl plans, WPL 110 and KML."""
