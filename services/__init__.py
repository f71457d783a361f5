"""The services, the runtimes that drive them, and the ways in: commands, HTTP and files."""
