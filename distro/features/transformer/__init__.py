"""The states of a frozen transformer as features of words."""
