# Everything that a run flies. Latched on /mission, and first in every bag.

uint32 format_version     # of this message set, and so of the bag
string json               # the resolved flights, zones, settings, controller and seed
uint8[] city_geojson_gz   # the city file, gzip-compressed
