# Five UAVs cross central Astana, below its roofs. Left to their trackers, two pairs collide.
version: 1
city: astana
flights:
  # These two meet head-on between buildings.
  - {id: uav1, start: [-100, -535, 15], goal: [-340, 630, 15]}
  - {id: uav2, start: [-340, 630, 15], goal: [-100, -535, 15], depart_s: 6}
  # These two reach one crossing together.
  - {id: uav3, start: [-740, 130, 20], goal: [490, -390, 20]}
  - {id: uav4, start: [-410, -630, 20], goal: [430, 410, 20], depart_s: 17}
  # This one is slower, and is typed in degrees.
  - id: uav5
    start: {lat: 51.16265, lon: 71.44328, alt_m: 20}
    goal: {lat: 51.15815, lon: 71.42284, alt_m: 25}
    max_speed_mps: 16
