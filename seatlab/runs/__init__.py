"""Sessions of bots: pilots, estimates, joining other servers and reproducing."""
