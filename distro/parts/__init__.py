"""Parts score labels: emission, transition, relation, compose and constraints."""
