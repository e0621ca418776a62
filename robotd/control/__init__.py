"""From readings to targets. Pure: no clock and no device."""
