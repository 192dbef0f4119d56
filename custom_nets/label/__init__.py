"""The MONAI Label app. `launch` and `environment` run beside the command; the rest run inside the server."""
