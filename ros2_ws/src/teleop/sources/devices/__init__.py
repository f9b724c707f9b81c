"""Live devices that are read through a vendor's library: a module each, behind `frame.Device`."""
