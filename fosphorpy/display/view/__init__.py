"""What the display shows and how it answers the user, with no GL."""
