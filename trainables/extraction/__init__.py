"""From documents to triples: the extractor, its training, and classifiers run over the pairs of a text."""
