# What the default policy was fine-tuned with. Nearness costs more than in the usual reward, and
# half of the rounds have no shield, so that the policy does not lean on it.
reward: {proximity_m: 4.5, proximity_rate: 25, crash: 25, wall_m: 4, wall_rate: 10}
training: {shielded_share: 0.5, disturbed_share: 0.6}
