# Every launch argument. A launch file takes the groups that it names, and `stack`.
# type: text, path, number or integer. An argument with no default is required.
stack:
  robot:
    type: text
    default: sim
    choices: [sim, hil, g1]
    description: MuJoCo in lockstep, MuJoCo behind Unitree's protocol, or a real G1.
  interface:
    type: text
    default: ""
    description: For robot:=g1, the network interface that is wired to the robot.
  unitree_domain:
    type: integer
    default: -1
    bounds: [-1, 232]
    description: The robot's DDS domain; -1 for Unitree's own, which are 0 for a G1 and 1 for its simulation.
  hands:
    type: text
    default: none
    choices: [none, dex3, inspire, brainco]
    description: The robot's hands; only dex3 is simulated.
  scene:
    type: text
    default: ""
    description: For a simulated robot, something to work with; box, cup, or the path of an MJCF file.
  seed:
    type: integer
    default: -1
    bounds: [-1, 2147483647]
    description: Fixes the scene's layouts; -1 for random ones.
  draw:
    type: text
    default: ""
    description: Views to draw at 30 frames a second, from head, outside, left_wrist and right_wrist.
  camera:
    type: text
    default: ""
    description: The address of the robot's camera stream, its /dev/video device, or its ROS topic.
  cameras:
    type: text
    default: ""
    description: Cameras to show and record, as in head=/camera/color/image_raw,left_wrist. A bare name is simulated.
  episodes:
    type: path
    default: ""
    description: Collect episodes in this folder, after any that it has.
  task:
    type: text
    default: ""
    description: The episodes' task sentence; empty for the scene's own.
  operator:
    type: text
    default: ""
    description: The operator's name. Episodes store it, and the calibration is kept under it between launches.
  model:
    type: path
    default: ""
    description: The policy's ONNX file; empty for the shipped one.
  device:
    type: text
    default: cpu
    choices: [cpu, cuda]
    description: Where the policy runs; cuda needs onnxruntime-gpu.
  duration:
    type: number
    default: 0
    bounds: [0, 1000000]
    description: End after this many seconds of the robot's clock; 0 for no limit.
  report:
    type: path
    default: ""
    output: true
    description: Write the run report to this JSON file.
  record:
    type: path
    default: ""
    description: Record the run as a rosbag2 in this folder, which must be new or empty.
  save_video:
    type: path
    default: ""
    output: true
    description: Save the simulated robot beside its operator to this MP4 file.
  console:
    type: text
    default: "on"
    choices: ["on", "off"]
    description: Serve the desktop console, on this host only.
  console_port:
    type: integer
    default: 0
    bounds: [0, 65535]
    description: The console's port; 0 for 8080 or the next free one.
  ros_network:
    type: text
    default: host
    choices: [host, open]
    description: Keep ROS traffic on this host, or leave it to your own DDS settings, which lets others command the robot.
clip:
  rig:
    type: text
    default: full
    choices: [full, three]
    description: Show the policy the whole body, or only the head and wrists as a headset would.
file:
  motion:
    type: path
    description: The motion file to play.
text:
  prompt:
    type: text
    default: ""
    description: What the robot is to do. Unless duration:= is given, the launch ends when it is done.
  generator:
    type: text
    default: auto
    choices: [auto, built-in, kimodo, hy-motion]
    description: auto takes the one whose argument is given, or else Kimodo if kimodo_gen is on the path, or else the built-in composer.
  clips:
    type: path
    default: ""
    description: A folder of your own motion files, which the built-in composer finds by their names and descriptions.
  embedding_model:
    type: path
    default: ""
    description: For clips:=, a folder with a sentence embedding in ONNX; empty to fetch Xenova/all-MiniLM-L6-v2.
  kimodo:
    type: path
    default: ""
    description: Kimodo's kimodo_gen program.
  hy_motion:
    type: path
    default: ""
    description: A checkout of HY-Motion-1.0, with its weights in ckpts.
  hy_motion_python:
    type: path
    default: ""
    description: The Python that HY-Motion is installed in; empty for .venv/bin/python in its checkout.
  motion_seconds:
    type: number
    default: 5
    bounds: [1, 10]
    description: The length of a motion from Kimodo or HY-Motion.
video:
  video:
    type: text
    description: A video file, a result of GVHMR's, `webcam`, a /dev/video device, or a stream's address.
  fps:
    type: number
    default: 0
    bounds: [0, 2000]
    description: For a result of GVHMR's, the frame rate of its video; 0 for 30.
  gvhmr:
    type: path
    default: ""
    description: A checkout of GVHMR, to run on a video file in place of MediaPipe.
  gvhmr_python:
    type: path
    default: ""
    description: The Python of GVHMR's environment; empty for the checkout's .venv, or conda's environment gvhmr.
  gvhmr_camera:
    type: text
    default: moving
    choices: [moving, still]
    description: For GVHMR; a still camera needs no visual odometry.
replay:
  bag:
    type: path
    description: The folder that record:= wrote.
mocap:
  system:
    type: text
    choices: [vicon, optitrack]
    description: The motion capture system, vicon or optitrack.
  server:
    type: text
    description: The address of the computer that streams, as HOST or HOST:PORT.
  bone_map:
    type: path
    default: ""
    description: "A YAML file with lines such as `left_wrist: Bone_17`, for segments whose names are not recognised."
subject:
  subject:
    type: text
    default: ""
    description: Whom to follow where several are streamed, by the skeleton's name or the PICO's serial number.
headset:
  runtime:
    type: text
    default: webxr
    choices: [webxr, openxr, xrobotoolkit]
    description: The headset's own browser, an OpenXR runtime on this computer, or XRoboToolkit for a PICO with trackers.
  body:
    type: text
    default: "on"
    choices: ["on", "off"]
    description: For runtime:=openxr, follow Vive trackers or body tracking where there are any.
  service:
    type: text
    default: 127.0.0.1:60061
    description: For runtime:=xrobotoolkit, the address of its PC Service.
  host:
    type: text
    default: 0.0.0.0
    description: The address that serves the headset page; 127.0.0.1 for USB only.
  port:
    type: integer
    default: 8443
    bounds: [1, 65535]
    description: The headset page's port.
policy:
  policy:
    type: text
    default: http://127.0.0.1:8000
    description: The address of the learned policy's server.
  image_size:
    type: text
    default: 320x240
    description: The size of the pictures that the policy is sent, as in its dataset.
scripted:
  attempts:
    type: integer
    default: 1
    bounds: [1, 1000000]
    description: How many layouts to try.
  results:
    type: path
    default: ""
    output: true
    description: Write the outcome of each attempt to this JSON file.
