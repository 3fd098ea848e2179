"""Why an Auto Scaling group does not shrink. One rule a file, with its wording beside it."""
