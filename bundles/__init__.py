"""The shipped bundles. In a wheel this folder is `custom_nets/bundles`."""
