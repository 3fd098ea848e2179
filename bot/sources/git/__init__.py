"""The source of an object in Git: rendering it, editing it, and opening a pull request."""
