"""Results, tables and pictures, all made from a bag."""
