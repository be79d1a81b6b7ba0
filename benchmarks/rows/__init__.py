"""One module for each group of rows. A row is a generator of figures, which is given a scratch folder."""
