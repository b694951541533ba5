"""`snowmap export`: the daily maps in other tools' formats. Start at command.py."""
