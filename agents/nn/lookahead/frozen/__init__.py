"""What only the look-ahead agents of earlier releases need, so that they play as they did."""
