"""The kinds of fix. Each module here is loaded by the registry, and declares its kind, edits and builders."""
