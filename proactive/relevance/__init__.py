"""Which titles, paragraphs and documents a reader found relevant."""
