# The paper's method, with the additions that the shipped model was made with. Every setting is here: another recipe
# says `extends: default` and lists what differs. A pair is a range, or a value at a stage's start and end.
seed: 0
envs: 16384              # robots on each GPU; learning rates and KL are for this many, and shrink with the root of fewer
cpu_envs: 256
horizon: 24              # control steps in a rollout
checkpoint_seconds: 60
cuda_graphs: true

library:
  held_out: ["cmu_02_*", "cmu_08_*", "cmu_13_*", "cmu_49_*", "hdm05_*"]  # performers, by file or folder name
  passes: 8              # how often each recording is used, each time on another body
  procedural: 75         # clips in each pass
  procedural_seconds: 20
  other_bodies: true
  new_arms: 0.25         # the share of recordings whose arms are replaced
  reversed: 0.25         # the share of slow recordings that are played backward
  adaptive: 0.5          # the share of episodes that start just before recent falls; 0 samples evenly

robot:
  revisions: [5]         # Unitree's mode_machine: any of 5, 11, 13 and 15
  hand_kg: 0.0           # always added to each hand
  hand_payload_kg: [0.0, 0.9]
  hand_payload_share: 0.3
  torso_payload_kg: [-1.0, 2.5]
  longest_delay_ms: 15   # of commands, in physics steps of 5 ms
  delayed_share: 1.0     # of episodes whose delay may be that long; in the others it is at most 15 ms
  speed_limits: true     # a motor's torque fades to nothing between half its top speed and all of it
  joint_friction_nm: 0.4 # at most, for an arm's motor; 0 makes the physics faster
  push_m_s: 0.6
  randomisation: 1.0     # scales the spread of masses, gains, floor friction, starting states and sensor noise

operator:
  rigs:                  # relative shares of episodes
    full: 0.4
    feet: 0.08           # head, wrists, pelvis and ankles
    any: 0.17            # head, wrists, pelvis and from 0 to 10 other points
    head: 0.35           # head and wrists, with no pelvis
  faults: 1.0            # scales how often there is noise, dropout, a wrong floor, a slow source or looking around
  held_noise_m: 0.0      # the paper's noise: uniform, on key points, and drawn again for each rollout
  pacing: 1.0            # scales how often the operator slows down, pauses or stalls
  offset_share: 0.7      # of episodes in which the robot is told, and paid for, where it stands
  episode_seconds: 12

rewards:                 # a weight for each function in teleop/training/rewards.py
  alive: 0.5
  upper_body: 0.8
  hands: 0.5
  hands_exactly: 0.5
  hand_turns: 0.6
  legs: 1.2
  foot_heights: 0.5
  contacts: 0.6
  pelvis_turn: 0.9
  torso_turn: 0.5
  joints: 0.6
  key_velocities: 0.7
  velocity: 0.9
  spin: 0.5
  height: 0.4
  place: 0.9
  jerk: -0.09
  excess_target: -0.5
  joint_limits: -5.0
  sliding: -1.2
  self_collision: -1.0
  effort: -0.24
  impact: -1.0

networks:
  teacher:
    widths: [1024, 512, 512]  # the last layer is repeated for each expert
    experts: 8                # beside the shared one; 0 is a dense network
    active: 2
    least_action_rad: 0.3     # an action of 1 asks for a quarter of the joint's torque, or for this angle if larger
  critic: [1024, 512, 256]
  prior:
    codebook: true       # false regresses the descriptor through a continuous layer of the same size
    channels: 128
    entries: 12
    width: 512
    dropout: 0.0
    history: true        # the estimator sees the last 240 ms
    gate: true           # a learned gain lets clean measurements past the codebook
    forecast: true       # of the next 120 ms
    objective: robust    # smooth L1 and cross-entropy, on both branches; or the paper's `squared`
  actor:
    widths: [1024, 512, 512]
    frame: operator      # the descriptor's frame: the operator's heading, or the robot's `base`
    least_action_rad: 0.3
  aim: [256, 256]

warm_lr_scale: 0.2       # for the prior, distil and aim stages, when their network is already trained

# A stage ends at its minutes or its samples, whichever comes first. A stage that is null is left out.
teacher:
  minutes: 10
  samples: null
  epochs: 2
  minibatches: 12
  lr: [1.0e-3, 3.0e-4]   # a ceiling: below it, the rate follows the KL divergence
  first_lr: 3.0e-4
  kl: 0.033
  std: [0.8, 0.3]        # a ceiling on the exploration noise
  gamma: 0.985
  gae: 0.93
  clip: 0.2
  entropy: 0.003
  bound: 0.4
  balance: 0.025
  critic_warm_up: 40     # iterations in which a trained policy waits for a new critic

prior:
  minutes: 3.5
  samples: null
  epochs: 1
  minibatches: 24
  lr: [1.5e-3, 3.0e-5]

distil:
  minutes: 3
  samples: null
  epochs: 1
  minibatches: 48
  lr: [1.0e-3, 5.0e-5]
  huber: 0.7
  codebook: 0.0          # the weight of the prior's objective, which then trains with the actor
  heads: {velocity: 0.03, contact: 0.01, key_positions: 0.01, key_velocities: 0.01, next_joints: 0.01}

student:
  minutes: 18
  samples: null
  epochs: 2
  minibatches: 12
  lr: [1.5e-4, 3.0e-5]
  first_lr: 4.0e-6
  kl: 0.033
  std: [0.2, 0.13]
  gamma: 0.985
  gae: 0.93
  clip: 0.2
  entropy: 0.003
  bound: 0.0
  critic_warm_up: 40
  guidance: {legs: 0.03, arms: 0.4}  # toward the teacher's actions or, with no teacher, those it started with
  heads: {velocity: 1.0, contact: 0.0, key_positions: 0.0, key_velocities: 0.0, next_joints: 0.0}
