"""Reading no-fly zones: ED-269, ED-318, KML, GeoJSON and a scenario's own, with their hours."""
