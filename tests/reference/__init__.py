"""The rules a second time, in plain Python and for reading. They share no engine code."""
