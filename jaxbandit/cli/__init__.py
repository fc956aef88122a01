"""The command: arguments in, tables and files out."""
