"""Networks and their inputs. Importing this package does not import torch."""
