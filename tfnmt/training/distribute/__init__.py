"""Updates on several devices and machines."""
