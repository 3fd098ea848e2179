"""What must hold for a write: when its fix is offered, and again just before each call."""
