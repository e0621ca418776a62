# A SpotMicro on twelve PWM servos, a PCA9685 and a BNO055. Units are SI and radians.
format: 1
name: spotmicro
servo: DS3218
supply: 6.8

buses:
  servos: {driver: pca9685, port: /dev/i2c-1, address: 0x40}
imu: {driver: bno055_i2c, port: /dev/i2c-1, address: 0x28}

joints:
  FL_hip:   {id: 0, range: [-0.6, 0.6], stand: 0, rest: 0, direction: 1, zero: 0}
  FL_thigh: {id: 1, range: [-0.5, 2.0], stand: 0.85, rest: 1.15, direction: 1, zero: -0.75}
  FL_calf:  {id: 2, range: [-2.75, -0.3], stand: -1.52, rest: -2.7, direction: 1, zero: 1.5}
  FR_hip:   {id: 3, range: [-0.6, 0.6], stand: 0, rest: 0, direction: 1, zero: 0}
  FR_thigh: {id: 4, range: [-0.5, 2.0], stand: 0.85, rest: 1.15, direction: -1, zero: 0.75}
  FR_calf:  {id: 5, range: [-2.75, -0.3], stand: -1.52, rest: -2.7, direction: -1, zero: -1.5}
  RL_hip:   {id: 6, range: [-0.6, 0.6], stand: 0, rest: 0, direction: -1, zero: 0}
  RL_thigh: {id: 7, range: [-0.5, 2.0], stand: 0.85, rest: 1.15, direction: 1, zero: -0.75}
  RL_calf:  {id: 8, range: [-2.75, -0.3], stand: -1.52, rest: -2.7, direction: 1, zero: 1.5}
  RR_hip:   {id: 9, range: [-0.6, 0.6], stand: 0, rest: 0, direction: -1, zero: 0}
  RR_thigh: {id: 10, range: [-0.5, 2.0], stand: 0.85, rest: 1.15, direction: -1, zero: 0.75}
  RR_calf:  {id: 11, range: [-2.75, -0.3], stand: -1.52, rest: -2.7, direction: -1, zero: -1.5}

legs:
  FL: {joints: [FL_hip, FL_thigh, FL_calf], hip: [0.093, 0.039, 0], offset: [0.055, 0],
       thigh: [0, -0.1075], shank: [0, -0.13], foot_radius: 0.012}
  FR: {joints: [FR_hip, FR_thigh, FR_calf], hip: [0.093, -0.039, 0], offset: [-0.055, 0],
       thigh: [0, -0.1075], shank: [0, -0.13], foot_radius: 0.012}
  RL: {joints: [RL_hip, RL_thigh, RL_calf], hip: [-0.093, 0.039, 0], offset: [0.055, 0],
       thigh: [0, -0.1075], shank: [0, -0.13], foot_radius: 0.012}
  RR: {joints: [RR_hip, RR_thigh, RR_calf], hip: [-0.093, -0.039, 0], offset: [-0.055, 0],
       thigh: [0, -0.1075], shank: [0, -0.13], foot_radius: 0.012}

body: {size: [0.26, 0.09, 0.09], center: [0, 0, -0.01], mass: 1.4, link_masses: [0.1, 0.12, 0.04]}
limits: {joint_speed: 10}
