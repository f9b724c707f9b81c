# Gives a trained student an aim, on a CPU. Give it the student with --init.
extends: default
envs: 4096
cpu_envs: 4096
horizon: 12

library: {passes: 6}

operator:
  rigs: {full: 0.5, feet: 0.05, any: 0.1, head: 0.35}
  faults: 0.6

teacher: null
prior: null
distil: null
student: null

aim:
  minutes: 600
  samples: 2000000
  epochs: 6
  minibatches: 96
  lr: [3.0e-3, 1.0e-5]
  losses: {hand_turns: 0.08, joints: 0.08, speeds: 0.02, joint_limits: 2.0}  # beside 1 for the palms' error in metres
