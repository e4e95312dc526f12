"""What the three extension lessons need. Nothing in the rest of the kit imports this package."""
