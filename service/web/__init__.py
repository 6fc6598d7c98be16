"""What the API and the console share of HTTP: who is calling, bodies, downloads and errors."""
