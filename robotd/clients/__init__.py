"""Programs that drive or watch a robot through the control socket."""
