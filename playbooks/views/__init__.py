"""What rules and fixes reason from, gathered from a World. Each part is read when it is first needed."""
