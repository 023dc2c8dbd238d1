"""The inputs of `extract`: files of text in any usual format, folders of them, and the text columns of tables."""
