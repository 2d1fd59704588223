"""The live view: the player in a browser, fed from the bag as it grows."""
