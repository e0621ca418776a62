format: 1
robot: dynamixel-quad
joints:
  FL_hip:
    bus: servos
    id: 1
    direction: 1
    zero: 0.0
    range: [-0.6, 0.6]
    scale: 1.0
  FL_thigh:
    bus: servos
    id: 2
    direction: 1
    zero: -0.75
    range: [-0.5, 2.0]
    scale: 1.0
  FL_calf:
    bus: servos
    id: 3
    direction: 1
    zero: 1.5
    range: [-2.75, -0.3]
    scale: 1.0
  FR_hip:
    bus: servos
    id: 4
    direction: 1
    zero: 0.0
    range: [-0.6, 0.6]
    scale: 1.0
  FR_thigh:
    bus: servos
    id: 5
    direction: -1
    zero: 0.75
    range: [-0.5, 2.0]
    scale: 1.0
  FR_calf:
    bus: servos
    id: 6
    direction: -1
    zero: -1.5
    range: [-2.75, -0.3]
    scale: 1.0
  RL_hip:
    bus: servos
    id: 7
    direction: -1
    zero: 0.0
    range: [-0.6, 0.6]
    scale: 1.0
  RL_thigh:
    bus: servos
    id: 8
    direction: 1
    zero: -0.75
    range: [-0.5, 2.0]
    scale: 1.0
  RL_calf:
    bus: servos
    id: 9
    direction: 1
    zero: 1.5
    range: [-2.75, -0.3]
    scale: 1.0
  RR_hip:
    bus: servos
    id: 10
    direction: -1
    zero: 0.0
    range: [-0.6, 0.6]
    scale: 1.0
  RR_thigh:
    bus: servos
    id: 11
    direction: -1
    zero: 0.75
    range: [-0.5, 2.0]
    scale: 1.0
  RR_calf:
    bus: servos
    id: 12
    direction: -1
    zero: -1.5
    range: [-2.75, -0.3]
    scale: 1.0
imu:
  mounting: [1.0, 0.0, 0.0, 0.0]
oscillators: {}
drivers: {servos: dynamixel2}
emulated: false
