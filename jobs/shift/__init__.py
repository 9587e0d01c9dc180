"""`shift`: train one model on all the text, and report how its periods use each word."""
