"""From revisions to source trees in lasting slots."""
