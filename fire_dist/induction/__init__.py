"""Word sense induction: a word's contexts in the corpus decide what its senses are."""
