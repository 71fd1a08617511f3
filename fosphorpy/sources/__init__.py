"""Where samples come from: files, pipes, networks, radios and the demo."""
