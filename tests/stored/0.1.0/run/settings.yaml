# Version 0.1.0, seed 3
world:
  step_s: 0.1
  arrival_m: 5.0
  max_steps: 0
  patience_s: 300.0
  replan_delay_s: 0.5
  sensing_m: 150.0
  notice_s: 60.0
  deadline_s: 5.0
airspace:
  floor_m: 10.0
  ceiling_m: 120.0
  margin_m: 100.0
vehicle:
  max_speed_mps: 20.0
  max_climb_mps: 6.0
  max_accel_mps2: 5.0
  max_vertical_accel_mps2: 5.0
separation:
  collision_m: 4.0
  hard_m: 8.0
  soft_m: 25.0
  wall_m: 0.0
  prediction_s: 5.0
disturbance:
  delay_s: 0.2
  message_loss: 0.05
  position_error_m: 0.5
  wind_accel_mps2: 0.3
actual:
  delay: 1.0
  loss: 1.0
  position_error: 1.0
  wind: 1.0
  aimed: 0
evasion:
  horizon_s: 8.0
  buffer_m: 4.0
departures:
  enabled: 1
  spacing: 2.0
  slack_s: 3.0
  levels: 4
  longest_delay_s: 900.0
bridge:
  enabled: 0
  tracking_error_m: 1.5
  reserve: 0.3
  position_gain: 1.5
  lead_s: 0.25
  lockstep: 0
  local_origin: 0
column:
  radius_m: 1.0
  touchdown_m: 0.05
  sink_m: 0.0
  queue_m: 35.0
planner:
  cell_m: 5.0
  clearance_m: 5.0
  altitude_weight: 1.0
  turn_weight: 0.5
  proximity_weight: 0.3
  proximity_m: 5.0
  heuristic_weight: 1.3
  max_expansions: 4000000
tracker:
  ablation: 0
  fixed_look_ahead_m: 10.0
  position_gain: 4.0
  damping_gain: 4.0
  window_m: 20.0
  recapture_m: 20.0
  braking_share: 0.7
  turning_share: 0.6
  sight_margin_m: 2.0
  stall_s: 3.0
  escape_s: 3.0
  escape_m: 30.0
  replan_m: 25.0
  replan_after_s: 1.0
residual:
  bound: 2.0
teacher:
  horizon_s: 10.0
  buffer_m: 2.8
  sidestep_mps: 5.0
  largest_mps: 14.0
  right_m: 5.6
  vertical_m: 3.0
orca:
  horizon_s: 5.0
  buffer_m: 3.0
  wall_horizon_s: 1.5
  wall_margin_m: 4.0
  max_neighbours: 30
  keep_right_mps: 0.5
shield:
  wall_margin_m: 1.0
reward:
  arrival: 0.1
  deviation_rate: 0.02
  crash: 10.0
  proximity_rate: 10.0
  proximity_m: 2.0
  wall_rate: 5.0
  wall_m: 2.5
  shield_rate: 2.0
  effort_rate: 0.01
  jerk_rate: 0.02
  climb_rate: 0.005
training:
  demonstrations: 80
  cloning_updates: 2000
  offline_updates: 1000
  round_updates: 600
  round_episodes: 80
  validation_updates: 6000
  validation_episodes: 160
  batch: 256
  replay: 300000
  demonstration_share: 0.125
  neighbour_width: 48
  trunk_width: 128
  actor_rate: 0.0003
  critic_rate: 0.001
  cooling_updates: 40000
  target_rate: 0.02
  averaging_rate: 0.002
  critics: 2
  actor_delay: 2
  smoothing: 0.1
  exploration: 0.4
  hold_s: 0.5
  horizon_s: 7.0
  cloning_weight: 5.0
  cloning_half_life: 1000
  shielded_share: 0.5
  flat_share: 0.12
  wall_features: 1
  claim_features: 1
  crowds: 1
field:
  near_gain: 15.0
  middle_gain: 10.0
  far_gain: 8.0
  near_m: 10.0
  middle_m: 30.0
  repulsion: 6.0
  influence_m: 8.0
  arrival: 100.0
  crash: 200.0
  boundary: 200.0
barrier:
  buffer_m: 0.3
  braking_share: 0.7
  decay: 0.8
marl:
  ego_centric: 1
  repulsion_boost: 15.0
  crash_boost: 2.0
  plain_gain: 10.0
  discount: 0.975
  batch: 48
  replay: 60000
  round_episodes: 12
  extra_discs: 6
  round_updates: 40
  validation_updates: 4000
  validation_arenas: 40
  neighbour_width: 48
  trunk_width: 128
  actor_rate: 0.0005
  critic_rate: 0.0015
  cooling_updates: 30000
  target_rate: 0.02
  averaging_rate: 0.003
  exploration: 0.4
  priority: 0.6
  importance: 0.4
  rollback_share: 0.8
  rollback_episodes: 200
  rollback_floor: 0.5
  smoothing: 0.1
  ppo_rounds: 20
  ppo_epochs: 3
  ppo_batch: 128
  ppo_rate: 0.00025
  ppo_clip: 0.2
  ppo_trace: 0.9
