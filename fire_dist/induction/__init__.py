"""Word sense induction: finds the peaks of a word's field that its contexts confirm as senses."""
