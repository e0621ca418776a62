"""The supervisor, its socket, the recorder and replay."""
