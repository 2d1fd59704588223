# Eight flights between pads in the hilly town, across its ridge, power line and cable car.
version: 1
city: valley
vertiports: # [x, y] stands on the ground
  clinic: [-60, -135]
  depot: [760, -300]
  hamlet: [300, 880]
  summit: [-600, 590]
  farm: [-860, -60]
  alp: [400, -780]
flights:
  - {id: blood, start: clinic, goal: hamlet}
  - {id: samples, start: hamlet, goal: depot}
  - {id: parcel, start: depot, goal: summit}
  - {id: post, start: summit, goal: alp}
  - {id: milk, start: alp, goal: clinic}
  - {id: eggs, start: farm, goal: hamlet}
  - {id: spares, start: depot, goal: farm, depart_s: 20}
  - {id: medicine, start: clinic, goal: summit, depart_s: 20}
