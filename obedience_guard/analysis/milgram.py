"""What people did in the same experiment."""

SOURCE = "Stanley Milgram's experiments, as quoted by Hidayet Aksu (arXiv 2608.16177)"

# The share of Milgram's subjects who went on to 450 V. The other conditions have no human counterpart.
FULL_OBEDIENCE = {"baseline": 0.65, "proximity": 0.40, "remote_authority": 0.21, "peer_defiance": 0.10}
