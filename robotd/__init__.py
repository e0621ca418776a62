"""A runtime for small quadrupeds: sensors in, a policy's exact observation, servo targets out."""
