"""A web page to drive from, and the server between it and the control socket."""
