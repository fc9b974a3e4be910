"""Speed against peers, and the tables of the papers."""
