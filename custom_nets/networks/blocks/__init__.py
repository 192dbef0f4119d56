"""The papers' building blocks, apart from the networks that use them."""
