"""One driver a device."""
