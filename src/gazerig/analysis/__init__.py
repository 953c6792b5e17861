"""From any data to tables: opening, joining, importing, exporting, fixations and measures."""
