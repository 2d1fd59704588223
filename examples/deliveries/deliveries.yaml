# 200 made-up deliveries in 20 minutes, between 12 made-up vertiports in central Astana.
version: 1
city: astana
flights: timetable.csv

# With no alt_m, a vertiport stands on whatever is there: the ground, or a roof.
vertiports:
  Depot: {lat: 51.16109, lon: 71.42555}
  East Gate: {lat: 51.16305, lon: 71.44516}
  North Park: {lat: 51.16768, lon: 71.43038}
  Riverside: {lat: 51.15546, lon: 71.42643}
  South Yard: {lat: 51.15456, lon: 71.43571}
  Stadium: {lat: 51.16124, lon: 71.43980}
  West End: {lat: 51.15861, lon: 71.42069}
  # These are on roofs.
  Hospital: {lat: 51.16594, lon: 71.43886}
  Library: {lat: 51.16612, lon: 71.42430}
  Market: {lat: 51.16419, lon: 71.43527}
  Station: {lat: 51.15774, lon: 71.44326}
  University: {lat: 51.15899, lon: 71.43355}

no_fly:
  - {name: Concert, center: {lat: 51.16274, lon: 71.42955}, radius_m: 150}
  - zones.geojson
