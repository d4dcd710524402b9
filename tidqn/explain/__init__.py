"""The page that shows why an agent did what it did."""
