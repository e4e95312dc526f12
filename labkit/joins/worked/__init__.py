"""The worked jobs of exercises 6.1 and 6.2. Each file is also a standalone mrjob script."""
