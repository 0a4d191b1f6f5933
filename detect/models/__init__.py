"""The CRNN and its interchangeable parts."""
