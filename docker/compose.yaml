# docker compose -f docker/compose.yaml run --rm cpu ros2 launch teleop vr.launch.py robot:=g1 interface:=eth0
x-common: &common
  network_mode: host # DDS needs the robot's own network; ROS still keeps to loopback
  cap_add: [SYS_NICE, IPC_LOCK] # real-time priority, and no paging
  init: true
  stdin_open: true
  tty: true
  volumes:
    - state:/root/.local/state

services:
  cpu:
    <<: *common
    image: teleop:cpu
    build: { context: .., dockerfile: docker/Dockerfile, target: cpu }
    # When a container ends, all its processes die at once, the launch's own watchdog too.
    depends_on: { watchdog: { condition: service_started, required: false } }

  gpu:
    <<: *common
    profiles: [gpu]
    image: teleop:gpu
    build: { context: .., dockerfile: docker/Dockerfile, target: gpu }
    depends_on: { watchdog: { condition: service_started, required: false } }
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]

  # INTERFACE=eth0 docker compose -f docker/compose.yaml up -d watchdog
  watchdog:
    <<: *common
    profiles: [robot]
    image: teleop:cpu
    build: { context: .., dockerfile: docker/Dockerfile, target: cpu }
    command: [teleop, watchdog, --interface, "${INTERFACE:-eth0}"]
    restart: unless-stopped

volumes:
  state:
