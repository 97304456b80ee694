"""From what users hand over to checked numeric rows: labels, designs, chunks and files."""
