"""The ways to learn where people live."""
