"""Where operator samples come from: one module a device."""
