# Five slow UAVs cross a flat arena of 100 x 100 m, between six discs.
# Try it with --controller apf-maddpg, which needs no planned route.
version: 1
world: {step_s: 0.5, arrival_m: 3, max_steps: 120}
airspace: {floor_m: 10, ceiling_m: 10, margin_m: 10}
vehicle: {max_speed_mps: 5, max_accel_mps2: 2.5}
separation: {collision_m: 2, hard_m: 3, soft_m: 5, wall_m: 1}
shield: {wall_margin_m: 1.2}
planner: {cell_m: 2, clearance_m: 3, proximity_m: 2}
obstacles:
  - {center: [25, 30], radius_m: 6, height_m: 15}
  - {center: [50, 18], radius_m: 4, height_m: 15}
  - {center: [72, 35], radius_m: 7, height_m: 15}
  - {center: [30, 68], radius_m: 5, height_m: 15}
  - {center: [55, 60], radius_m: 3, height_m: 15}
  - {center: [76, 74], radius_m: 6, height_m: 15}
flights:
  - {id: a, start: [5, 50, 10], goal: [95, 52, 10]}
  - {id: b, start: [95, 50, 10], goal: [5, 48, 10], depart_s: 2}
  - {id: c, start: [45, 5, 10], goal: [48, 95, 10], depart_s: 4}
  - {id: d, start: [8, 8, 10], goal: [92, 92, 10], depart_s: 6}
  - {id: e, start: [8, 92, 10], goal: [92, 8, 10], depart_s: 8}
