# ROS 2 Jazzy with teleop and Unitree's DDS, for x86_64 and aarch64. From the checkout:
#   docker build -f docker/Dockerfile --target cpu -t teleop:cpu .
FROM ros:jazzy-ros-base AS base
SHELL ["/bin/bash", "-o", "pipefail", "-c"]
RUN apt-get update \
    && apt-get install -y --no-install-recommends libegl1 libgl1-mesa-dri libopengl0 python3-dev python3-venv \
    && rm -rf /var/lib/apt/lists/*
RUN python3 -m venv --system-site-packages /opt/venv
ENV PATH=/opt/venv/bin:$PATH

COPY scripts/install-unitree.sh /opt/teleop/src/teleop/scripts/
WORKDIR /opt/teleop
RUN src/teleop/scripts/install-unitree.sh /opt/venv/bin/python

COPY . src/teleop
RUN source /opt/ros/jazzy/setup.bash && src/teleop/scripts/build-on-ros.sh /opt/venv/bin/python
COPY docker/entrypoint.sh /entrypoint.sh
ENTRYPOINT ["/entrypoint.sh"]
CMD ["ros2", "launch", "teleop", "demo.launch.py"]

# Needs the NVIDIA Container Toolkit, and device:=cuda. x86_64 only.
FROM base AS gpu
RUN pip uninstall --yes onnxruntime && pip install --no-cache-dir "onnxruntime-gpu[cuda,cudnn]>=1.23"
RUN printf '%s\n' /opt/venv/lib/python3.12/site-packages/nvidia/*/lib > /etc/ld.so.conf.d/nvidia-wheels.conf && ldconfig
ENV NVIDIA_DRIVER_CAPABILITIES=compute,graphics,utility

FROM base AS cpu
