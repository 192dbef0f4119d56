"""Read and write photos and masks; reduce a photo to the network's size and bring a map back."""
