"""One module for each command of `uav`, each with a `main(options)`."""
