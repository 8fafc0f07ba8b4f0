from fractal.picture import draw

print(draw(width=78, height=28, limit=20_000))
