"""The scheduled workflow lesson: luigi runs a Hive branch and a sorting branch once for each month."""
