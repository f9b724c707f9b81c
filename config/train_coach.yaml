# Improves a trained student on a CPU. Give it one with --init.
extends: default
envs: 512
cpu_envs: 512
horizon: 130             # control steps in a trial

library: {passes: 6}

networks:
  teacher: {experts: 0}

robot:
  revisions: [5, 11, 13, 15]
  longest_delay_ms: 60
  delayed_share: 0.3
  hand_payload_share: 0.35
  push_m_s: 0.3
  randomisation: 0.7

operator:
  rigs: {full: 0.5, feet: 0.05, any: 0.1, head: 0.35}
  faults: 0.5
  offset_share: 1.0

rewards: {hands: 0.8, hands_exactly: 1.0, joints: 0.9, facing: 1.0, velocity: 1.6, spin: 1.0, place: 2.2}

teacher: null
prior: null
distil: null
student: null

coach:
  minutes: 600
  samples: 2400000
  step: [2.4, 0.4]       # how many spreads a dial would move in an iteration if it decided every pair of twins
  decisive: 0.4          # a lead in mean reward past which a twin counts no more
  ridge: 0.004
