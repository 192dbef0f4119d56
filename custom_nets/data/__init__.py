"""Find pairs in a layout, check them, split them and cache them."""
