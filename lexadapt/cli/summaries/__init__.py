"""The text and JSON output of each command. `summarize_NAME` formats the result of the function `NAME`."""
