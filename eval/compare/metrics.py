"""What each metric of the report's full tables means."""

METRICS = {
    "spearman": "How well the model ranks the pairs as people do, after the protocol's scaling.",
    "spearman_all": "Spearman's correlation on all pairs, with unknown words guessed if it can.",
    "pearson": "How closely its scores, or its counts of senses, follow people's on a line.",
    "pearson_raw": "Pearson's correlation of its own similarity, with no scaling by the protocol.",
    "pearson_of_frequency": "A control: how well a word's frequency alone tells its sense count.",
    "pearson_given_frequency": "The correlation of sense counts among words of equal frequency.",
    "accuracy": "The share of questions that it answers rightly.",
    "accuracy_of_context": "The accuracy on WiC, with the word itself left out of both sentences.",
    "accuracy_of_frequency": "A control: several senses for each word of the more frequent half.",
    "accuracy_of_majority": "A control: the commoner answer, for every word.",
    "accuracy_on_one_sense": "The share of the words of one sense that it gives just one.",
    "accuracy_of_spelling": "A control: searching by the hash of the words alone, with no vector.",
    "accuracy_of_tfidf": "A control: searching by TF-IDF.",
}
