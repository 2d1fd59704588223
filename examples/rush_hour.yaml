# Four flights across Astana with late messages and wind, while a zone closes and a stranger passes.
version: 1
city: astana
disturbance: {delay_s: 0.3, message_loss: 0.1, position_error_m: 1, wind_accel_mps2: 0.5}
plan_departures: true
vertiports:
  depot: {lat: 51.16109, lon: 71.42555}
flights:
  - {id: east, start: [-500, 0, 60], goal: [500, 0, 60]}
  - {id: north, start: [0, -500, 60], goal: [0, 500, 60]}
  - {id: parcel, start: depot, goal: [430, 410, 60]}
  - {id: medicine, start: depot, goal: [490, -390, 60]}
intruders:
  - {id: helicopter, waypoints: [[0, 0, 60], [-600, 0, 60]], speed_mps: 15}
changes:
  - {at_s: 25, close: {name: fire, center: [200, 40], radius_m: 120}}
  - {at_s: 30, flight: north, goal: [-300, 400, 60]}
