# Section III and Table VI of Beyond Retargeting. What the paper leaves open is as in the default recipe.
extends: default
envs: 4096

library: {passes: 1, other_bodies: false, new_arms: 0.0, reversed: 0.0}

operator:
  # The paper's three-point rig still has a pelvis. A headset gives none, and every model file must take one.
  rigs: {full: 0.0, feet: 0.0, any: 0.65, head: 0.35}
  faults: 0.0
  held_noise_m: 0.1
  offset_share: 0.0

networks:
  teacher: {widths: [512, 512], experts: 8, active: 2, least_action_rad: 0.07}
  critic: [1024, 512, 256]
  prior:
    channels: 128
    entries: 12
    width: 1024
    dropout: 0.25
    history: false
    gate: false
    forecast: false
    objective: squared
  actor: {widths: [1024, 1024, 512, 512, 256], frame: base, least_action_rad: 0.07}

teacher:
  minutes: 240
  epochs: 5
  minibatches: 4
  lr: [1.0e-3, 1.0e-3]
  first_lr: 1.0e-3
  gamma: 0.99
  gae: 0.95
  clip: 0.2
  entropy: 0.005
  bound: 0.4
  balance: 0.025

prior: null

distil:
  minutes: 120
  epochs: 5
  minibatches: 4
  lr: [5.0e-5, 5.0e-5]
  huber: 0.7
  codebook: 0.3
  heads: {velocity: 1.0, contact: 1.0, key_positions: 1.0, key_velocities: 1.0, next_joints: 1.0}

student:
  minutes: 60
  epochs: 5
  minibatches: 4
  lr: [5.0e-5, 5.0e-5]
  gamma: 0.99
  gae: 0.95
