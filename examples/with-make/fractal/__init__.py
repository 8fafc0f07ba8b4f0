"""Draws the Mandelbrot set in a terminal: `python -m fractal`."""
