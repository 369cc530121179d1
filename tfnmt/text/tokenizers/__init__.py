"""The kinds of vocabulary, and how each is learnt."""
