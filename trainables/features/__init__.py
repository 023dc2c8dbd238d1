"""Text to the arrays that an encoder reads: words, word pieces and parses, and what is pretrained on them."""
