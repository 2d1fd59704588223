version: 1
city: city.geojson
seed: 3
disturbance: {delay_s: 0.2, message_loss: 0.05, position_error_m: 0.5, wind_accel_mps2: 0.3}
no_fly:
  - {name: School, center: [0, 60], radius_m: 10, ceiling_m: 50}
vertiports:
  depot: [-30, -40]
flights: timetable.csv
intruders:
  - {id: bird, waypoints: [[40, 60, 70], [40, -60, 70]], speed_mps: 10}
changes:
  - {at_s: 2, close: {name: fire, center: [50, -40], radius_m: 8}}
  - {at_s: 3, flight: Süd 2, goal: [-40, 10, 30]}
