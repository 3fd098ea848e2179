"""What AWS says of a group. Structs declare only the fields that rules read."""
