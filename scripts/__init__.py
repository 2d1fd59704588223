"""What ./uav runs before anything is installed. It uses the standard library only."""
