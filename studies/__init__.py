"""The experiments of Hu's thesis (2003) and Ollila's LINPOOL slides (2020)."""
