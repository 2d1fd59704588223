# A made-up evening of deliveries in central Astana: can two hubs carry it?
city: astana
start_time: 2027-05-31T17:30+05:00
wind: {speed_mps: 8, from_deg: 270, gust_mps: 2}

vehicles:
  quad: {type: m100, max_speed_mps: 15}
  heavy: {type: m350}

vertiports:
  west: {lat: 51.16109, lon: 71.42555, pads: 2, fleet: {quad: 12, heavy: 6}}
  east: {lat: 51.16305, lon: 71.44516, fleet: {quad: 12, heavy: 6}}

no_fly:
  - {name: Stadium, center: {lat: 51.16124, lon: 71.43980}, radius_m: 150, from: "18:00", until: "20:00"}

flights:
  - {id: blood, start: east, goal: {lat: 51.15456, lon: 71.43571}, depart: "18:05",
     vehicle: heavy, payload_kg: 2, priority: 2, return_after_s: 30}

demand:
  per_hour: 120
  minutes: 60
  from: [west, east]
  to: drops.geojson
  vehicle: {quad: 3, heavy: 1}
  payload_kg: 0.5
  return_after_s: 30
