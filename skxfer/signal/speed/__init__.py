"""The shaft's speed and angle."""
