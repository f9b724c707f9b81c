# Every stage, with tiny networks and procedural motion, to check an installation. Its model cannot balance a robot.
extends: default
envs: 64
cpu_envs: 64
horizon: 16

library: {passes: 1, procedural: 6, procedural_seconds: 10}

networks:
  teacher: {widths: [64, 32], experts: 4}
  critic: [64, 32]
  prior: {channels: 16, entries: 6, width: 96}
  actor: {widths: [96, 64]}
  aim: [32]

teacher: {samples: 16000, epochs: 4, minibatches: 2, first_lr: 1.0e-3, lr: [3.0e-3, 2.0e-3], kl: 0.1}
prior: {samples: 40000, epochs: 2, minibatches: 8, lr: [4.0e-3, 3.0e-4]}
distil: {samples: 10000, epochs: 4, minibatches: 8, lr: [3.0e-3, 1.0e-3]}
student: {samples: 3000, minibatches: 2}
coach: {minutes: 1, samples: 3000, step: [3.0, 1.0], decisive: 0.3, ridge: 0.004}
aim:
  {minutes: 1, samples: 1000, epochs: 2, minibatches: 4, lr: [3.0e-3, 1.0e-3],
   losses: {hand_turns: 0.08, joints: 0.08, speeds: 0.02, joint_limits: 2.0}}
