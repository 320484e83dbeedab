"""The look-ahead agent that `train/td.py` trains: its networks, how it trades, and its bot."""
