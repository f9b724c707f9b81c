# What rigs call the bones that start at each joint, best name first. Case, separators and prefixes do not matter,
# and the side (L, Left, R, Right) may come before or after. Joints choose in this order and no bone is taken twice:
# so `LeftLeg` is the thigh if there is a `LeftShin`, and `LeftShoulder` the collar if there is a `LeftArm`.
centre:
  head: [head, skull]
sided:
  knee: [knee, lowerleg, lowleg, loleg, leglower, shin, calf, tibia, shank, foreleg, leg]
  hip: [upleg, upperleg, legupper, uleg, thigh, thighbend, femur, leg, hip]
  ankle: [ankle, foot]
  elbow: [forearm, forearmbend, lowerarm, lowarm, loarm, armlower, farm, elbow, radius]
  shoulder: [upperarm, uparm, armupper, uarm, humerus, arm, shldr, shldrbend, shoulder]
  wrist: [wrist, hand]
