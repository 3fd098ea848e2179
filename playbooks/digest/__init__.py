"""What is worth telling unasked, and what a hold costs."""
