"""Games as text, for training language models: a prompt comes out, and a reply goes in."""
