"""What any program needs from its machine: compiled code, forks, processes, memory and files."""
