"""What every other package shares: pixel codes, products, dates, files and messages."""
