rosbag2_bagfile_information:
  version: 8
  storage_identifier: mcap
  starting_time:
    nanoseconds_since_epoch: 1798886596100990356
  duration:
    nanoseconds: 186000000
  message_count: 32
  topics_with_message_count:
  - topic_metadata:
      name: /teleop/operator
      type: std_msgs/msg/Float64MultiArray
      serialization_format: cdr
      offered_qos_profiles: ''
      type_description_hash: ''
    message_count: 0
  - topic_metadata:
      name: /teleop/descriptor
      type: std_msgs/msg/Float64MultiArray
      serialization_format: cdr
      offered_qos_profiles: ''
      type_description_hash: ''
    message_count: 10
  - topic_metadata:
      name: /teleop/state
      type: std_msgs/msg/Float64MultiArray
      serialization_format: cdr
      offered_qos_profiles: ''
      type_description_hash: ''
    message_count: 10
  - topic_metadata:
      name: /teleop/command
      type: std_msgs/msg/Float64MultiArray
      serialization_format: cdr
      offered_qos_profiles: ''
      type_description_hash: ''
    message_count: 10
  - topic_metadata:
      name: /teleop/request
      type: std_msgs/msg/String
      serialization_format: cdr
      offered_qos_profiles: ''
      type_description_hash: ''
    message_count: 0
  - topic_metadata:
      name: /teleop/status
      type: std_msgs/msg/String
      serialization_format: cdr
      offered_qos_profiles: ''
      type_description_hash: ''
    message_count: 0
  - topic_metadata:
      name: /teleop/camera/head/compressed
      type: sensor_msgs/msg/CompressedImage
      serialization_format: cdr
      offered_qos_profiles: ''
      type_description_hash: ''
    message_count: 2
  compression_format: ''
  compression_mode: ''
  relative_file_paths:
  - episode_000000_0.mcap
  files:
  - path: episode_000000_0.mcap
    starting_time:
      nanoseconds_since_epoch: 1798886596100990356
    duration:
      nanoseconds: 186000000
    message_count: 32
  custom_data:
    teleop: '{"format_version":1,"model_sha256":"abababababababababababababababababababababababababababababababab","robot":"sim","started_ns":1798897312099401189,"fields":{"/teleop/operator":{"run":[],"writer":[],"sent_s":[],"capture_s":[],"motion_s":[],"live":[],"present":[],"origin":[],"head_height_m":[],"points_m":[13,3],"seen":[13],"turns_wxyz":[4,4],"walk":[3],"clutch":[],"grip":[2],"person":[]},"/teleop/descriptor":{"run":[],"writer":[],"sent_s":[],"capture_s":[],"live":[],"problem":[],"head_height_m":[],"values":[64],"mask":[14],"anchor":[3],"head_wxyz":[4],"feet_down":[],"grip":[2],"neck_rad":[],"wrist_held":[]},"/teleop/state":{"run":[],"writer":[],"sent_s":[],"time_s":[],"orientation_wxyz":[4],"gyro_rad_s":[3],"joint_rad":[29],"joint_rad_s":[29],"torque_nm":[29],"simulated":[],"pelvis_m":[3],"tick":[],"balancing":[],"must_stop":[],"realtime_factor":[],"loop_s":[],"sample_age_s":[],"grip":[2],"winding_c":[],"battery_percent":[]},"/teleop/command":{"run":[],"writer":[],"sent_s":[],"tick":[],"capture_s":[],"target_rad":[29],"grip":[2],"mode":[],"reason":[],"heading_rad":[],"operator_points_m":[13,3],"seen":[13],"completed_points_m":[13,3],"odometry_m":[3]}}}'
  ros_distro: jazzy
