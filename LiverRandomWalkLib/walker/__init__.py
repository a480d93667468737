"""The random walker (Grady 2006). It knows graphs, and nothing of livers."""
