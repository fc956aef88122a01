"""What `jaxbandit reproduce` runs, draws and reports."""
