"""Word sense induction: which of a field's peaks the word's contexts in the corpus bear out."""
